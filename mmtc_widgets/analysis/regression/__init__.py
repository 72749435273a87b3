"""Meta-regression: the fitted line, and the heterogeneity that it explains."""
