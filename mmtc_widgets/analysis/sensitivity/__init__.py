"""Effects against a prior setting."""
