"""A row's image files, on disk or in a bucket."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

from sightwise.core.errors import InputError
from sightwise.core.media import Media
from sightwise.core.places import is_remote, reading_errors
from sightwise.media.loading import MAX_FILE_BYTES, load_media

REMOTE_READS = 16
"""At once, since each waits on the network."""

MISSING = "missing"

Images = tuple[Path, ...]


def fetch(path: Path) -> Media:
    if not is_remote(path):
        return load_media(path)
    with reading_errors(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is too large: the limit is {MAX_FILE_BYTES // 10**6} MB")
        data = cast(Any, path).fs.cat_file(str(path))
    return load_media(data, str(path))


def stamp(images: Images) -> str:
    """Changes when an image file does."""
    try:
        return " ".join(map(_stamp, images))
    except (InputError, ValueError):
        return MISSING


def stamps(groups: Collection[Images]) -> dict[Images, str]:
    if not any(is_remote(path) for images in groups for path in images):
        return {images: stamp(images) for images in groups}
    with ThreadPoolExecutor(REMOTE_READS) as threads:
        return dict(zip(groups, threads.map(stamp, groups), strict=True))


def _stamp(path: Path) -> str:
    with reading_errors(path):
        info = path.stat()
    return f"{info.st_size}:{info.st_mtime if is_remote(path) else info.st_mtime_ns}"
