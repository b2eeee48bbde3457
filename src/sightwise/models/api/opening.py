"""Connect to a provider through its own SDK."""

import gc
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Any

from sightwise.core.errors import InputError, ModelError, one_line
from sightwise.core.extras import how_to_install
from sightwise.core.request import Backend
from sightwise.core.settings import Settings
from sightwise.models.api.providers import Endpoint
from sightwise.models.budget import Budget

_BATCH_TIMEOUT = 1800  # A batch is one large upload.
_OLLAMA_URL = "http://localhost:11434/v1"


@asynccontextmanager
async def open_api(
    endpoint: Endpoint, settings: Settings, budget: Budget, *, batch: bool
) -> AsyncIterator[Backend]:
    if batch and not endpoint.traits.has_batches:
        raise InputError(f"--batch works with OpenAI and Anthropic, not {endpoint.provider}")
    client, http = _connect(endpoint, settings, batch)

    from pydantic_ai.exceptions import UnsupportedSettingWarning

    from sightwise.models.api.batches import BatchBackend
    from sightwise.models.api.live import LiveBackend
    from sightwise.models.api.prices import price
    from sightwise.store.batches import BatchStore

    # Models that take no temperature or logprobs are simply asked without them.
    warnings.filterwarnings("ignore", category=UnsupportedSettingWarning)
    warnings.filterwarnings("ignore", "Sampling parameters", module="pydantic_ai")
    if budget.limit is not None and price(endpoint, input_tokens=1) is None:
        raise InputError(f"--max-cost needs a price, and that of {endpoint} isn't known")
    async with http, _short_collections():
        if batch:
            with closing(BatchStore(endpoint.revision)) as store:
                yield BatchBackend(endpoint, client, settings, budget, store)
        else:
            yield LiveBackend(endpoint, client, settings, budget)


@asynccontextmanager
async def _short_collections() -> AsyncIterator[None]:
    """Each full garbage collection would walk all of the SDK's types, and stall every request."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _connect(endpoint: Endpoint, settings: Settings, batch: bool) -> tuple[Any, Any]:
    try:
        from sightwise.models.api.http import BoundedClient

        http = BoundedClient(settings.concurrency, _BATCH_TIMEOUT if batch else settings.timeout)
        return _client(endpoint, http, settings, batch), http
    except ImportError:
        extra = endpoint.traits.extra
        raise ModelError(f"{endpoint} needs an extra; {how_to_install(extra)}") from None
    except Exception as error:
        cause = endpoint.redact(one_line(error))
        advice = f"set {endpoint.traits.key}" if "api_key" in str(error) else cause
        raise ModelError(f"can't use {endpoint}: {advice}") from None


def _client(endpoint: Endpoint, http: Any, settings: Settings, batch: bool) -> Any:
    name, url = endpoint.model, endpoint.url
    match endpoint.provider:
        case "openai":
            from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
            from pydantic_ai.providers.openai import OpenAIProvider

            # Other servers speak chat completions; pydantic-ai's batches speak Responses.
            kind = OpenAIResponsesModel if batch else OpenAIChatModel
            return kind(name, provider=OpenAIProvider(base_url=url, http_client=http))
        case "ollama":
            from pydantic_ai.models.ollama import OllamaModel
            from pydantic_ai.providers.ollama import OllamaProvider

            return OllamaModel(
                name, provider=OllamaProvider(base_url=url or _OLLAMA_URL, http_client=http)
            )
        case "anthropic":
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            return AnthropicModel(name, provider=AnthropicProvider(base_url=url, http_client=http))
        case "google":
            from pydantic_ai.models.google import GoogleModel
            from pydantic_ai.providers.google import GoogleProvider

            return GoogleModel(name, provider=GoogleProvider(base_url=url, http_client=http))
        case _:
            return _bedrock(name, url, settings)


def _bedrock(name: str, url: str | None, settings: Settings) -> Any:
    import boto3
    from anyio.to_thread import current_default_thread_limiter
    from botocore.config import Config
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    # boto3 takes a thread for each request, and ignores pydantic-ai's retry setting.
    threads = current_default_thread_limiter()
    threads.total_tokens = max(threads.total_tokens, settings.concurrency)
    config = Config(
        retries={"total_max_attempts": 1},
        read_timeout=settings.timeout,
        max_pool_connections=settings.concurrency,
    )
    client = boto3.Session().client("bedrock-runtime", endpoint_url=url, config=config)
    return BedrockConverseModel(name, provider=BedrockProvider(bedrock_client=client))
