"""Reporting patterns, funnel plots and tipping points."""
