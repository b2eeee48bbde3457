"""Bring a model's weights into the system's file cache, while the disk would stand idle."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from sightwise.engine.checkpoints import base_folder

_BYTES_AT_ONCE = 16 << 20


@contextmanager
def reading_ahead(folder: Path) -> Iterator[None]:
    """It stops with the block, so that a large model isn't read twice."""
    is_over = Event()

    def read(paths: list[Path]) -> None:
        buffer = bytearray(_BYTES_AT_ONCE)
        for path in paths:
            with suppress(OSError), path.open("rb", buffering=0) as file:  # Loading reports it.
                while not is_over.is_set() and file.readinto(buffer):
                    pass

    Thread(
        target=read, args=[sorted(base_folder(folder).glob("*.safetensors"))], daemon=True
    ).start()
    try:
        yield
    finally:
        is_over.set()
