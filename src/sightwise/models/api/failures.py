"""Sort a provider's errors: try again, fail the row, or stop the run."""

from asyncio import sleep
from collections.abc import Awaitable, Callable
from contextlib import suppress
from random import random
from typing import Any, TypeVar

from pydantic_ai import exceptions

from sightwise.core.chat import ContextFullError
from sightwise.core.errors import CallError, ModelError, SightwiseError, one_line
from sightwise.models.api.providers import Endpoint

T = TypeVar("T")

_LONGEST_WAIT = 300
_PASSING_STATUSES = (408, 409, 429)
_LONGEST_BACKOFF = 30


class PassingError(CallError):
    """Another try may work."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class _OverflowError(CallError, ContextFullError):
    """It fails its row like any rejected call, and a chat can answer it by forgetting turns."""


async def with_retries(call: Callable[[], Awaitable[T]], attempts: int) -> T:
    """The only place that retries: each SDK's own retries are off."""
    for failed in range(attempts - 1):
        try:
            return await call()
        except PassingError as error:
            backoff = min(2**failed, _LONGEST_BACKOFF) + random()
            await sleep(
                backoff if error.retry_after is None else min(error.retry_after, _LONGEST_WAIT)
            )
    return await call()


def sorted_error(error: Exception, endpoint: Endpoint) -> SightwiseError:
    status = getattr(error, "status_code", None)
    said = " ".join(endpoint.redact(_message(error)).split())[:300]
    cause = f"{endpoint} answered {status}: {said}" if status else f"{endpoint}: {said}"
    if isinstance(error, exceptions.ModelQuotaExceededError) or status == 402:
        return ModelError(f"the quota is used up; {cause}")
    if status in (401, 403) or isinstance(error, exceptions.ModelAuthenticationError):
        # Not the server's words: they often quote a part of the key.
        return ModelError(f"{endpoint} refused the key ({status}); check {endpoint.traits.key}")
    if type(error).__name__ == "NoCredentialsError":
        return ModelError(f"can't use {endpoint}: set {endpoint.traits.key}")
    if status == 404 or isinstance(error, exceptions.ModelNotFoundError):
        return ModelError(f"check the model's name and the base URL; {cause}")
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return _OverflowError(cause)
    if isinstance(error, exceptions.ModelTimeoutError):
        return PassingError(f"{endpoint} timed out; raise --timeout if it is just slow")
    if isinstance(error, exceptions.ModelConnectionError) or (
        status and (status in _PASSING_STATUSES or status >= 500)
    ):
        return PassingError(cause, _retry_after(error))
    return CallError(cause)


def _message(error: Exception) -> str:
    body: Any = getattr(error, "body", None)
    while isinstance(body, dict):
        body = next((body[k] for k in ("error", "Error", "message", "Message") if k in body), None)
    return str(body or one_line(error))


def _retry_after(error: Exception) -> float | None:
    """pydantic-ai reads whole seconds and dates, but neither fractions nor milliseconds."""
    headers = getattr(error, "headers", None) or {}
    for name, unit in (("retry-after-ms", 1e-3), ("x-amz-retry-after", 1e-3), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    return getattr(error, "retry_after", None)
