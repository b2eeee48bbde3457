"""The backend that reads scanned pages."""

from functools import partial

from sightwise.core.digest import digest
from sightwise.core.errors import CallError, SightwiseError, one_line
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
        try:
            return Reply(await in_turn(partial(_read, request)) or BLANK)
        except SightwiseError:
            raise
        except Exception as error:
            raise CallError(f"can't read {request.media[0].name}: {one_line(error)}") from error

    async def catch_up(self) -> bool:
        return False


def _read(request: Request) -> str:
    from sightwise.engine.reader import read_print

    return read_print(request.media[0])
