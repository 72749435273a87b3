"""Selective reporting: the mechanisms that cause it, and their term in the likelihood."""
