"""Train a model on the user's task."""
