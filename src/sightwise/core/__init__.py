"""Frozen types, errors and pure helpers. No I/O."""
