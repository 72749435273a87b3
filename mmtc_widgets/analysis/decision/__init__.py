"""Absolute risks, and benefit against harm."""
