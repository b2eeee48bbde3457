"""Ask a vision-language model many questions about many images, fast."""

import lazy_loader

# The public names are in __init__.pyi. Each is imported on first use, so `--help` needn't.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
