"""Additive components: their effects, any package of them, and a check of additivity."""
