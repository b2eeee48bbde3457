"""List prices, from the table that ships with genai-prices."""

from genai_prices import Usage, calc_price

from sightwise.models.api.providers import Endpoint

_PRICE_LISTS = {"bedrock": "aws"}


def price(endpoint: Endpoint, **tokens: int) -> float | None:
    """In US dollars. None, never 0, for a model that isn't listed."""
    if endpoint.provider == "ollama":
        return 0.0
    provider = _PRICE_LISTS.get(endpoint.provider, endpoint.provider)
    try:
        return float(calc_price(Usage(**tokens), endpoint.model, provider_id=provider).total_price)
    except (LookupError, ValueError):
        return None
