"""Paths on this machine, or in a bucket."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from sightwise.core.errors import InputError, SightwiseError, one_line
from sightwise.core.extras import require

PathLike = str | os.PathLike[str]

_CLIENTS = {"s3": "s3fs", "gs": "gcsfs"}
_BUCKET = re.compile(f"({'|'.join(_CLIENTS)})://")


def to_path(place: PathLike) -> Path:
    """An `s3://` or `gs://` address gives a path with pathlib's methods, which `os` can't take."""
    if not (found := _BUCKET.match(str(place))):
        return Path(place)
    require(found[1], "upath", _CLIENTS[found[1]])
    from upath import UPath

    return cast(Path, UPath(str(place), use_listings_cache=False))


def is_remote(place: PathLike) -> bool:
    return not isinstance(place, Path) and bool(_BUCKET.match(str(place)))


def absolute(path: Path) -> Path:
    return path if is_remote(path) else Path(os.path.abspath(path))  # noqa: PTH100 (links stay)


def failure_of(path: Path, error: Exception) -> str | None:
    """Why the path couldn't be used, if that is what the error means."""
    if not is_remote(path):
        return (error.strerror or str(error)) if isinstance(error, OSError) else None
    if isinstance(error, FileNotFoundError):
        return "no such file or bucket"
    # A bucket's client has errors of its own, such as for missing credentials.
    return None if isinstance(error, SightwiseError) else one_line(error)


@contextmanager
def reading_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if cause := failure_of(path, error):
            raise InputError(f"can't read {path}: {cause}") from None
        raise
