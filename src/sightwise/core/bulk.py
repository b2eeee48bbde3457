"""Build millions of small objects without the collector going over them again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def in_bulk() -> Iterator[None]:
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.freeze()  # With the next line: straight to the oldest generation, unscanned.
            gc.unfreeze()
            gc.enable()
