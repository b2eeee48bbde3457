"""What stands before every route: who may ask, how much, and how many at once."""

import asyncio
import hmac
import ipaddress
import time
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sightwise.server import limits
from sightwise.server.errors import RefusedError, response_for
from sightwise.server.metrics import Metrics
from sightwise.server.uploads import check_upload_size

_CLIENT_LEFT = 499
_KEYED = ("/v1/", "/metrics")
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, key: str | None, queue: int, metrics: Metrics) -> None:
        self._app, self._key, self._most_queued, self._metrics = app, key, queue, metrics
        self._queued = self._held_bytes = 0
        metrics.queued.set_function(lambda: self._queued)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), _CLIENT_LEFT

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._check_sender(scope, headers := Headers(scope=scope))
            if scope["method"] in ("POST", "PUT"):
                await self._take_turn(scope, headers, receive, reply)
            else:
                await self._app(scope, receive, reply)
        except RefusedError as error:
            await response_for(error)(scope, receive, reply)
        finally:
            route = getattr(scope.get("route"), "path", "none")
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - start)
        return None

    def _check_sender(self, scope: Scope, headers: Headers) -> None:
        """Another site can reach loopback through a browser, under its own name or by a form."""
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            is_local = is_loopback(urlsplit(f"//{host}").hostname) and "@" not in host
        except ValueError:
            is_local = False
        if not (self._key or is_local):
            raise RefusedError(403, "without --api-key, the Host must be localhost or 127.0.0.1")
        needs_key = scope["path"].startswith(_KEYED)
        is_embedded = needs_key and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_embedded or origin not in (None, f"http://{host}", f"https://{host}"):
            raise RefusedError(403, "requests from other sites' pages are refused")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_known = scheme.lower() == "bearer" and hmac.compare_digest(
            given.encode(), (self._key or "").encode()
        )
        if self._key and needs_key and not is_known:
            raise RefusedError(
                401, "send the server's key as a Bearer token", code="invalid_api_key"
            )

    async def _take_turn(
        self, scope: Scope, headers: Headers, receive: Receive, send: Send
    ) -> None:
        stated = int(headers.get("content-length") or 0)
        if is_upload := scope["path"] == "/v1/uploads":  # It goes to disk as it comes.
            check_upload_size(stated)
            held = 0
        else:
            _check_size(stated)
            # A body of unstated length may be the longest.
            held = limits.MAX_BODY_BYTES if "transfer-encoding" in headers else stated
        if self._queued >= self._most_queued or self._held_bytes + held > limits.MAX_HELD_BYTES:
            raise RefusedError(429, "the queue is full; try again shortly", code="queue_full")
        self._queued += 1
        self._held_bytes += held
        try:
            if is_upload:
                await self._app(scope, receive, send)
            elif body := await _whole_body(receive):
                await self._until_the_client_leaves(scope, body, receive, send)
        finally:
            self._queued -= 1
            self._held_bytes -= held

    async def _until_the_client_leaves(
        self, scope: Scope, body: list[Message], receive: Receive, send: Send
    ) -> None:
        is_sent = False

        async def replay() -> Message:
            return body.pop() if body else await asyncio.Future[Message]()

        async def relay(message: Message) -> None:
            nonlocal is_sent
            is_sent = message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        work = asyncio.ensure_future(self._app(scope, replay, relay))
        left = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([work, left], return_when=asyncio.FIRST_COMPLETED)
            if work.done() or is_sent:
                await work
        finally:
            work.cancel()
            left.cancel()


async def _whole_body(receive: Receive) -> list[Message]:
    """As one message, or none if the client left."""
    parts, size = [], 0
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            while (message := await receive())["type"] == "http.request":
                parts.append(message.get("body", b""))
                _check_size(size := size + len(parts[-1]))
                if not message.get("more_body"):
                    return [{"type": "http.request", "body": b"".join(parts)}]
    except TimeoutError:
        raise RefusedError(408, f"the body took over {limits.BODY_SECONDS} seconds") from None
    return []


def _check_size(size: int) -> None:
    if size > limits.MAX_BODY_BYTES:
        raise RefusedError(413, f"a request takes up to {limits.MAX_BODY_BYTES // 10**6} MB")
