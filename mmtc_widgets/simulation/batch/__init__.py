"""The fast engine: normal approximations fitted to many networks at once with NumPy."""
