"""Each direct comparison on its own: its studies, and their pooled estimate."""
