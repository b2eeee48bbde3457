"""The shape of a structured answer."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sightwise.core.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel


@dataclass(frozen=True, slots=True)
class Schema:
    document: dict[str, Any]
    parse: Callable[[str], Any]
    """Turns JSON text into a valid value, or raises `ValueError`."""

    @classmethod
    def from_pydantic(cls, model: type[BaseModel]) -> Schema:
        return cls(model.model_json_schema(), model.model_validate_json)

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Schema:
        import jsonschema
        import referencing

        kind = jsonschema.validators.validator_for(document, jsonschema.Draft202012Validator)
        try:
            kind.check_schema(dict(document))
        except jsonschema.SchemaError as error:
            raise InputError(f"invalid JSON Schema at {error.json_path}: {error.message}") from None
        # With an empty registry, a `$ref` never fetches a URL.
        validator = kind(document, registry=referencing.Registry())

        def parse(text: str) -> Any:
            value = json.loads(text)
            for error in list(validator.iter_errors(value)):
                if error.validator == "uniqueItems":  # No grammar can rule repeats out.
                    items: Any = error.instance
                    items[:] = [item for n, item in enumerate(items) if item not in items[:n]]
            if problem := next(validator.iter_errors(value), None):
                raise ValueError(problem.message)
            return value

        return cls(dict(document), parse)
