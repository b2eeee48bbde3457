"""Timings and accuracy checks. Run each from the repository root: `python -m benchmarks.NAME`."""
