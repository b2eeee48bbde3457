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


@contextmanager
def as_os_errors(path: Path) -> Iterator[None]:
    """A bucket's client has errors of its own, such as for missing credentials."""
    try:
        yield
    except Exception as error:
        if not is_remote(path) or isinstance(error, SightwiseError | UnicodeError):
            raise
        cause = "no such file or bucket" if isinstance(error, FileNotFoundError) else None
        raise OSError(0, cause or one_line(error)) from error


@contextmanager
def reading_errors(path: Path) -> Iterator[None]:
    try:
        with as_os_errors(path):
            yield
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror or one_line(error)}") from None
