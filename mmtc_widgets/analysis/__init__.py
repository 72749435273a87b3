"""What is read from a fit: draws in, DataFrames out."""
