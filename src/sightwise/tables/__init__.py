"""Read and write tables, keeping text as text."""
