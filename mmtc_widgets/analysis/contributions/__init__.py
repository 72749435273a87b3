"""Where an estimate comes from: the shares of studies, outcomes and comparisons."""
