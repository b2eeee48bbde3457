"""Ask through a provider's batch API, at half price.

A request with no result yet is queued, and its row postponed. Once every row has had its turn, the
run waits for the batches and takes those rows again. So a method needs a round for each step, and
nothing but the queue is held in memory.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from pydantic import TypeAdapter
from pydantic_ai.models.batch import Batch, BatchResult, EncodedBatchRequest

from sightwise.core.errors import CallError, ModelError, PostponedError
from sightwise.core.request import Reply, Request
from sightwise.core.settings import Settings
from sightwise.models.api.backend import ApiBackend
from sightwise.models.api.failures import sorted_error, with_retries
from sightwise.models.api.prices import price
from sightwise.models.api.providers import Endpoint
from sightwise.models.api.responses import read_response
from sightwise.models.budget import Budget
from sightwise.store.batches import BatchStore

T = TypeVar("T")

DISCOUNT = 0.5
FIRST_POLL_SECONDS = 1.0

_LOG = logging.getLogger(__name__)
_LAST_POLL_SECONDS = 60
_MOST_REQUESTS = 10_000
_MOST_BYTES = 100_000_000
_TOKENS_PER_IMAGE = 1600
_BATCH, _RESULT = TypeAdapter(Batch), TypeAdapter(BatchResult)


class BatchBackend(ApiBackend):
    def __init__(
        self, endpoint: Endpoint, client: Any, settings: Settings, budget: Budget, store: BatchStore
    ) -> None:
        super().__init__(endpoint, client, settings, budget)
        self._store = store
        self._queue: dict[str, EncodedBatchRequest] = {}
        self._queued_bytes = 0
        self._promised = 0.0
        self._awaited: set[str] = set()
        self._failures: dict[str, CallError] = {}
        self._charged: set[str] = set()
        # A batch that is refused for asking for them would cost a whole round.
        self._writer.wants_logprobs = False

    async def generate(self, request: Request) -> Reply:
        key = request.digest()
        if key in self._failures:
            raise self._failures[key]
        match self._store.find(key):
            case (_, str(result)):
                return await self._read(request, key, _RESULT.validate_json(result))
            case (str(batch), None):
                self._awaited.add(batch)
            case _ if key not in self._queue:
                await self._enqueue(request, key)
        raise PostponedError

    async def catch_up(self) -> bool:
        await self._submit()
        awaited, self._awaited, self._promised = self._awaited, set(), 0.0
        for name in awaited:
            await self._collect(_BATCH.validate_json(self._store.batch(name)))
        return bool(awaited)

    async def _enqueue(self, request: Request, key: str) -> None:
        if self._budget.limit is not None:
            sent = len(request.text) // 3 + _TOKENS_PER_IMAGE * len(request.media)
            most = request.max_tokens + request.thinking
            estimate = DISCOUNT * (
                price(self._endpoint, input_tokens=sent, output_tokens=most) or 0
            )
            self._budget.require(self._promised + estimate)
            self._promised += estimate
        self._queue[key] = await self._client.batch_encode(await self._writer.write(request, key))
        self._queued_bytes += len(self._queue[key].body)
        if len(self._queue) >= _MOST_REQUESTS or self._queued_bytes >= _MOST_BYTES:
            await self._submit()

    async def _submit(self) -> None:
        queue, self._queue, self._queued_bytes = self._queue, {}, 0
        for group in {request.group for request in queue.values()}:
            requests = [request for request in queue.values() if request.group == group]
            # One try: after a lost response, a second could be billed too.
            batch = await self._call(partial(self._client.batch_create, requests), attempts=1)
            keys = [request.custom_id for request in requests]
            self._store.add(batch.id, _BATCH.dump_json(batch).decode(), keys)
            self._awaited.add(batch.id)

    async def _collect(self, batch: Batch) -> None:
        pause, attempts = FIRST_POLL_SECONDS, self._settings.attempts
        _LOG.info(
            "Waiting for batch %s. It is safe to stop, and to run this again later.", batch.id
        )
        while batch.status != "ended":
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LAST_POLL_SECONDS)
            batch = await self._call(partial(self._client.batch_status, batch), attempts)
        results = await self._call(partial(self._client.batch_results, batch), attempts)
        texts = {r.custom_id: self._endpoint.redact(_RESULT.dump_json(r).decode()) for r in results}
        lost = _RESULT.dump_json(BatchResult(custom_id="", status="expired")).decode()
        self._store.finish(batch.id, texts, lost)

    async def _read(self, request: Request, key: str, result: BatchResult) -> Reply:
        try:
            response = self._client.batch_decode(result, await self._writer.write(request, key))
        except Exception as error:
            self._store.release(key)
            failure = sorted_error(error, self._endpoint)
            if isinstance(failure, CallError):
                self._failures[key] = failure
            raise failure from None
        self._store.release(key)
        reply = read_response(response, request, self._endpoint, DISCOUNT)
        if key in self._charged:
            return replace(reply, cached=True, cost=0.0)
        self._charged.add(key)
        self._budget.charge(self.revision, reply.cost)
        return reply

    async def _call(self, call: Callable[[], Awaitable[T]], attempts: int) -> Any:
        async def once() -> T:
            try:
                return await call()
            except Exception as error:
                raise sorted_error(error, self._endpoint) from None

        try:
            return await with_retries(once, attempts)
        except CallError as error:
            raise ModelError(f"{error}; run it again to continue") from None
