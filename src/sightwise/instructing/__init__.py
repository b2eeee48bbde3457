"""Make training data from images, captions and boxes."""
