"""The tutorials' questions. Each module has the `QUESTIONS` of one notebook, by key."""
