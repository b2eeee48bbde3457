__version__ = "0.3.0"

REPLIES_SINCE = "0.1.0"
"""The last release that changed what a request gets in reply. Cache keys hold it."""
