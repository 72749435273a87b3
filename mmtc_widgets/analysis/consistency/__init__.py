"""Whether direct and indirect evidence agree."""
