"""Import libraries without the parts of them that would go online unasked."""

import importlib
import logging
import sys
from importlib.util import find_spec
from typing import Any


def import_without(name: str, hidden: str) -> Any:
    if name in sys.modules:
        return sys.modules[name]
    earlier = sys.modules.get(hidden)
    sys.modules[hidden] = None  # type: ignore[assignment]
    try:
        return importlib.import_module(name)
    finally:
        del sys.modules[hidden]
        if earlier:
            sys.modules[hidden] = earlier


def import_offline(name: str) -> Any:
    """For peft and diffusers. They bring in bitsandbytes, which would fetch a kernel and run it."""
    if find_spec("bitsandbytes"):
        logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
        import_without("bitsandbytes", "kernels")
    return importlib.import_module(name)
