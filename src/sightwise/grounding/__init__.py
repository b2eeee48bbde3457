"""Tie words to places in an image."""
