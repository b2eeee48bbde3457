"""Files that are sent once and asked about many times. They last as long as the server."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.requests import ClientDisconnect

from sightwise.chat.turns import Named
from sightwise.core.errors import InputError
from sightwise.core.media import Media
from sightwise.server import limits
from sightwise.server.errors import RefusedError
from sightwise.server.inputs import media_from, url_bytes
from sightwise.store.database import storage_errors

SCHEME = "upload:"


class Uploads:
    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="sightwise-uploads-")
        self._names: dict[str, str] = {}
        self._sizes: dict[str, int] = {}

    async def add(self, name: str, parts: AsyncIterator[bytes]) -> tuple[str, Media]:
        """Straight to disk, since a video may be larger than memory."""
        path = Path(self._folder.name, id := secrets.token_hex(16))
        self._sizes[id] = 0
        try:
            with storage_errors(path), path.open("wb") as file:
                while (part := await _next_part(parts)) is not None:
                    self._make_room(id, len(part))
                    file.write(part)
            media = await asyncio.to_thread(media_from, path, name)
        except BaseException:
            self._drop(id)
            raise
        self._names[id] = name
        return id, media

    def file(self, url: str, name: str) -> Named:
        """An upload, or else what a data URL holds."""
        if not url.startswith(SCHEME):
            return Named(url_bytes(url, name), name)
        if (id := url.removeprefix(SCHEME)) not in self._names:
            raise RefusedError(404, f"{name} is no longer on the server; upload it again")
        return Named(Path(self._folder.name, id), self._names[id])

    async def media(self, urls: list[str]) -> tuple[Media, ...]:
        if len(urls) > limits.MAX_IMAGES:
            raise InputError(f"a request takes up to {limits.MAX_IMAGES} images, not {len(urls)}")
        files = (self.file(url, f"image {number}") for number, url in enumerate(urls, 1))
        return await asyncio.to_thread(lambda: tuple(media_from(*file) for file in files))

    def close(self) -> None:
        self._folder.cleanup()

    def _make_room(self, id: str, size: int) -> None:
        """The oldest go first."""
        self._sizes[id] += size
        check_upload_size(self._sizes[id])
        while (
            sum(self._sizes.values()) > limits.MAX_UPLOADED_BYTES
            or len(self._names) >= limits.MAX_UPLOADS
        ):
            if not self._names:
                raise RefusedError(429, "too much is being uploaded; try again shortly")
            self._drop(next(iter(self._names)))

    def _drop(self, id: str) -> None:
        self._names.pop(id, None)
        del self._sizes[id]
        Path(self._folder.name, id).unlink(missing_ok=True)


def check_upload_size(size: int) -> None:
    if size > limits.MAX_UPLOAD_BYTES:
        raise RefusedError(413, f"an upload takes up to {limits.MAX_UPLOAD_BYTES // 10**9} GB")


async def _next_part(parts: AsyncIterator[bytes]) -> bytes | None:
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            return await anext(parts, None)
    except (TimeoutError, ClientDisconnect):
        raise RefusedError(408, "the upload stopped before its end") from None
