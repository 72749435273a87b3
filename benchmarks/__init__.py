"""Benchmarks and validation studies. Run each with `python -m benchmarks.NAME`."""
