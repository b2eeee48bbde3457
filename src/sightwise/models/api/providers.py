"""The providers, and what sets each apart."""

import os
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from sightwise.core.digest import digest

_KEY_VARIABLES = (
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "GOOGLE_API_KEY",
    "GEMINI_API_KEY",
    "OLLAMA_API_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
)
_SHORTEST_KEY = 8  # Local servers take placeholders such as "none", which are no secret.


@dataclass(frozen=True)
class Provider:
    extra: str
    key: str
    url_variable: str
    longest_edge: int
    most_pixels: int
    marks_cache: bool = False
    """Whether its prompt cache must be told where the images end."""
    has_batches: bool = False


# Past these sizes, a provider refuses an image or shrinks it itself.
PROVIDERS = {
    "openai": Provider("openai", "OPENAI_API_KEY", "OPENAI_BASE_URL", 2048, 2048**2, False, True),
    "anthropic": Provider(
        "anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", 1568, 1_150_000, True, True
    ),
    "bedrock": Provider(
        "bedrock", "your AWS credentials", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", 1568, 1_150_000, True
    ),
    "google": Provider("google", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", 3072, 2048**2),
    "ollama": Provider("openai", "OLLAMA_API_KEY", "OLLAMA_BASE_URL", 2048, 2048**2),
}


def split_name(name: str) -> tuple[str, str] | None:
    """`openai:gpt-4o` as provider and model. None for a local model."""
    provider, colon, model = name.partition(":")
    return (provider, model) if colon and provider in PROVIDERS else None


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    base_url: str | None = field(repr=False)

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def traits(self) -> Provider:
        return PROVIDERS[self.provider]

    @property
    def url(self) -> str | None:
        return self.base_url or os.environ.get(self.traits.url_variable) or None

    @property
    def revision(self) -> str:
        """A hash, since a URL can hold a password."""
        return digest(self.provider, self.model, self.url)

    def redact(self, text: str) -> str:
        """Servers echo keys in their errors, which would then be printed and stored."""
        parts = urlsplit(self.url or "")
        secrets = [os.environ.get(name, "").strip() for name in _KEY_VARIABLES]
        for secret in (*secrets, parts.password or "", unquote(parts.password or ""), parts.query):
            if len(secret) >= _SHORTEST_KEY:
                text = text.replace(secret, "[key]")
        return text
