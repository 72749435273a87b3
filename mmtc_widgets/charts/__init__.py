"""Vega-Lite charts over named data, usable with or without a widget."""
