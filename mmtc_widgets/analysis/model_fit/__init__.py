"""Deviance, DIC and leave-one-out prediction."""
