"""Answer one question or a table of them."""
