"""Models behind an API, through pydantic-ai. Only `providers` is light to import."""
