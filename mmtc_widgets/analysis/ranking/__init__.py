"""Treatment ranks: by outcome, joint and weighted."""
