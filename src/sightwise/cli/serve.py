"""`sightwise serve` and `sightwise mcp`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sightwise.cli import options
from sightwise.core.settings import Settings
from sightwise.server.limits import QUEUE


@options.with_settings("raw")
def serve(
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any address but loopback needs a key.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8000,
    api_key: Annotated[
        str | None, Option(metavar="KEY", envvar="SIGHTWISE_API_KEY", help="Clients must send it.")
    ] = None,
    queue: Annotated[
        int, Option(min=1, metavar="N", help="Requests at once; more get a 429.")
    ] = QUEUE,
    image_memory: Annotated[
        int, Option(min=0, metavar="MB", help="Keeps recent images ready for more questions.")
    ] = 1024,
    **settings: Any,
) -> None:
    """Serve an OpenAI-compatible API, and a page that shows the evidence."""
    import asyncio
    import signal
    import sys

    from sightwise.server.app import serve

    # uvicorn raises the signal again once it has drained, which would end in a failure's status.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    asyncio.run(serve(Settings(image_memory=image_memory, **settings), host, port, api_key, queue))


@options.with_settings("raw")
def mcp(folders: Annotated[list[Path], Argument(metavar="FOLDER")], **settings: Any) -> None:
    """Offer ask, locate and check to coding agents over stdio, for the images in these folders."""
    from sightwise.server.agents import create_server

    create_server(folders, **settings).run()
