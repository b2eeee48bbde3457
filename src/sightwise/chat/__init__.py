"""Conversations across text, images, documents, audio and video."""
