"""Open images, documents and recordings."""
