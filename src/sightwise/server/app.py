"""Put the routes together, and listen."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from sightwise.core.errors import InputError
from sightwise.core.settings import Settings
from sightwise.core.version import __version__
from sightwise.models.team import Team, open_team
from sightwise.server import chat, conversations, job_routes, limits, native
from sightwise.server.errors import Failure, handle_errors
from sightwise.server.guard import Guard, is_loopback
from sightwise.server.jobs import Jobs
from sightwise.server.metrics import Metrics
from sightwise.server.service import Service

DRAIN_SECONDS = 120

_PAGE = Path(__file__).parent / "page"
_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; media-src blob:; base-uri 'none'; "
    "form-action 'none'"
)
_SHORTEST_KEY = 8


def create_app(team: Team, key: str | None = None, queue: int = limits.QUEUE) -> FastAPI:
    metrics = Metrics()
    service = Service(team, metrics)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        jobs = Jobs(service)
        yield {"service": service, "jobs": jobs}
        await jobs.stop()
        service.uploads.close()

    app = FastAPIOffline(
        redoc_url=None,
        title="sightwise",
        version=__version__,
        lifespan=lifespan,
        responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}},
        swagger_ui_parameters={"validatorUrl": None},
    )
    # The guard checks the key. This only tells the OpenAPI page to ask for it.
    documented = [Depends(HTTPBearer(auto_error=False))] if key else []
    for module in (chat, native, conversations, job_routes):
        app.include_router(module.router, dependencies=documented)
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_middleware(Guard, key=key, queue=queue, metrics=metrics)
    handle_errors(app)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _POLICY})

    @app.get("/health", tags=["Server"])
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", tags=["Server"], response_class=Response, dependencies=documented)
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app


async def serve(settings: Settings, host: str, port: int, key: str | None, queue: int) -> None:
    """It listens once the main model is loaded. On SIGTERM, open requests finish first."""
    if not (key or is_loopback(host)):
        raise InputError(f"others could reach {host!r}; give --api-key, or set SIGHTWISE_API_KEY")
    if key and (len(key) < _SHORTEST_KEY or not key.isascii()):
        raise InputError(f"a key takes {_SHORTEST_KEY} ASCII characters or more")
    with _bound(host, port) as listener:
        async with open_team(settings) as team:
            app = create_app(team, key, queue)
            await team.revisions()
            await (await team.model()).backend.load()
            name = f"[{host}]" if ":" in host else host
            listener.listen()
            logging.getLogger("sightwise").info(
                f"Serving on http://{name}:{listener.getsockname()[1]}"
            )
            config = uvicorn.Config(
                app, log_level="warning", timeout_graceful_shutdown=DRAIN_SECONDS, ws="none"
            )
            await uvicorn.Server(config).serve([listener])


def _bound(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a port in use is reported at once."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM
        )[0]
        # Unless the protocol is named, asyncio leaves Nagle's delay on: 40 ms for each reply.
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise InputError(f"can't listen on {host} port {port}: {error.strerror}") from None
    return listener
