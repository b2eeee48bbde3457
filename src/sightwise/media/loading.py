"""Turn a path, bytes, a PIL image or an array into `Media`, refusing early what can't be used."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from PIL import Image

from sightwise.core.errors import InputError
from sightwise.core.media import Document, Media
from sightwise.core.notes import note_once
from sightwise.media.decoding import check_pixels, decode, open_image, upright_rgb
from sightwise.media.documents import Pdf, Tiff
from sightwise.media.recordings import RecordingFile

if TYPE_CHECKING:
    from numpy.typing import NDArray

ImageLike: TypeAlias = "str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Media"

MAX_FILE_BYTES = 300_000_000
MAX_RECORDING_BYTES = 50_000_000_000
SUFFIXES = frozenset(
    f".{name}"
    for names in (
        "avif bmp gif heic heif jfif jpe jpeg jpg mpo png tif tiff webp pdf",
        "3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts webm wmv",
        "aac aif aiff amr caf flac m4a mp3 oga ogg opus wav wma",
    )
    for name in names.split()
)

_HEAD_BYTES = 1024
# How each container starts. HEIC and AVIF share MP4's, under brands of their own.
_RECORDING = re.compile(
    rb"....(ftyp(?!he[iv].|m[is]f1|avi[fs])|moov|mdat|wide|free)|(RIFF|RF64)....(WAVE|AVI )"
    rb"|ID3|OggS|fLaC|FORM|FLV|caff|riff|#!AMR|\x1aE\xdf\xa3|0&\xb2u|\0\0\x01\xba"
    rb"|\xff[\xe2-\xfd]|(G.{187}){4}|(....G.{187}){4}",
    re.DOTALL,
)


def load_media(source: ImageLike, name: str | None = None) -> Media:
    """An image, a document or a recording, told apart by its content. Errors call it `name`."""
    if isinstance(source, Media):
        return source
    if isinstance(source, str | os.PathLike):
        return _from_file(Path(source), name or os.fspath(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return from_bytes(bytes(source), name or "the given file")
    return _from_pixels(source if isinstance(source, Image.Image) else _from_array(source))


def load_image(source: ImageLike) -> Media:
    """For work that takes one picture."""
    media = load_media(source)
    if media.recording:
        raise InputError(f"{media.name} is a recording; this takes an image, so use ask or chat")
    if media.document and (pages := media.document.pages) > 1:
        note_once(
            f"this takes one image, so it sees only the first of {media.name}'s {pages} pages"
        )
    return replace(media, document=None) if media.document else media


def from_bytes(data: bytes, name: str) -> Media:
    digest = hashlib.sha256(data).hexdigest()
    if _RECORDING.match(data):
        return _of_recording(RecordingFile(data, name), digest, len(data))
    if data[:_HEAD_BYTES].lstrip(b"\xef\xbb\xbf \r\n").startswith(b"%PDF-"):
        return _of_document(Pdf(data, name), digest, name, len(data))
    with open_image(data, name) as image:
        if image.format == "TIFF" and (tiff := Tiff(data, name)).pages > 1:
            return _of_document(tiff, digest, name, len(data))
        return Media(digest, name, len(data), partial(decode, data, name), sides=image.size)


def _from_file(path: Path, name: str) -> Media:
    try:
        if not path.is_file():
            raise InputError(f"can't read {name}: {_why_no_file(path, name)}")
        with path.open("rb") as file:
            is_recording, facts = _RECORDING.match(file.read(_HEAD_BYTES)), path.stat()
        if facts.st_size > (limit := MAX_RECORDING_BYTES if is_recording else MAX_FILE_BYTES):
            raise InputError(f"{name} is too large: the limit is {limit // 10**6:,} MB")
        if not is_recording:
            return from_bytes(path.read_bytes(), name)
        path = path.resolve()  # A recording stays on disk.
        recording = RecordingFile(path, name)
        return _of_recording(recording, _hashed(path, facts.st_size, facts.st_ctime_ns), 0)
    except OSError as error:
        raise InputError(f"can't read {name}: {error.strerror}") from None


def _why_no_file(path: Path, name: str) -> str:
    if path.is_dir():
        return "it is a folder; name a file in it, or use `sightwise run`"
    if re.match(r"\w+://", name):
        return "it is an address; download the file first"
    return "it is not a file" if path.exists() else "no such file"


@lru_cache(256)
def _hashed(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _of_document(document: Document, digest: str, name: str, held: int) -> Media:
    return Media(digest, name, held, partial(document.picture, 1), document)


def _of_recording(recording: RecordingFile, digest: str, held: int) -> Media:
    return Media(digest, recording.name, held, partial(recording.frame, 0), recording=recording)


def _from_pixels(source: Image.Image) -> Media:
    name = "the image"
    check_pixels(source, name)
    image = upright_rgb(source, name)
    # Equal bytes in another shape are another picture.
    content = hashlib.sha256(f"pixels {image.size}".encode())
    content.update(image.tobytes())
    nbytes = 4 * image.width * image.height
    return Media(content.hexdigest(), name, nbytes, image.copy, sides=image.size)


def _from_array(source: object) -> Image.Image:
    import numpy as np

    array = np.asarray(source)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 and (array.ndim != 3 or array.shape[2] not in (3, 4)):
        found = f"shape {array.shape}" if array.ndim else type(source).__name__
        raise InputError(
            f"an image is a path, bytes, a PIL image or a height x width x 3 array, not {found}"
        )
    top = {"uint8": 255, "uint16": 65535, "bool": 1}.get(array.dtype.name)
    top = top or (1 if array.dtype.kind == "f" else 255)
    if not array.size or not (array.min() >= 0 and array.max() <= top):
        raise InputError(f"an image array of {array.dtype} must hold values from 0 to {top}")
    if array.dtype != np.uint8:
        array = (array * np.float32(255 / top)).round().astype(np.uint8)
    return Image.fromarray(array)
