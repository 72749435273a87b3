"""Relative effects: forest plots, league tables, and priors beside posteriors."""
