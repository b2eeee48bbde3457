"""Local inference. `worker`, `scheduler` and `kinds` are light; the rest need torch."""
