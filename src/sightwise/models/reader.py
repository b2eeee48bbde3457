"""The backend that reads scanned pages."""

from functools import partial

from sightwise.core.digest import digest
from sightwise.core.errors import CallError, reported_as
from sightwise.core.extras import require
from sightwise.core.request import Kind, Reply, Request
from sightwise.core.settings import READER
from sightwise.engine.worker import in_turn

BLANK = "(no text)"
"""An empty reply would count as a failure, and be made again for each question."""


class ReaderBackend:
    kind: Kind = "reader"
    labels = ()
    family = revision = READER
    identity = digest(READER, "PP-OCRv6 small")

    def __init__(self) -> None:
        require("documents", "rapidocr", "onnxruntime")

    async def load(self) -> None:
        pass

    async def generate(self, request: Request) -> Reply:
        with reported_as(CallError, f"can't read {request.media[0].name}"):
            return Reply(await in_turn(partial(_read, request)) or BLANK)

    async def catch_up(self) -> bool:
        return False


def _read(request: Request) -> str:
    from sightwise.engine.reader import read_print

    return read_print(request.media[0])
