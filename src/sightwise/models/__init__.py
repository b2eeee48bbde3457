"""The wrapper that methods call, and the backends behind it."""
