"""The HTTP client under the SDKs."""

import asyncio
from typing import Any

import httpx2


class BoundedClient(httpx2.AsyncClient):
    """Counts a request as in flight only on the wire, so the SDK can prepare the next meanwhile."""

    def __init__(self, concurrency: int, timeout: float) -> None:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=concurrency)
        super().__init__(limits=limits, timeout=timeout)
        self._slots = asyncio.Semaphore(concurrency)
        self._seconds = timeout

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            async with self._slots, asyncio.timeout(self._seconds):
                return await super().send(request, **options)
        except TimeoutError:
            raise httpx2.ReadTimeout("timed out", request=request) from None
