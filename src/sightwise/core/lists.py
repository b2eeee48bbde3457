"""Several values written in one cell or option, and long lists taken in parts."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def split_list(value: object, separators: str) -> tuple[str, ...]:
    """Read a list, a JSON array, or text split at the first of `separators` that it holds."""
    if isinstance(value, str):
        value = _split_text(value.strip(), separators)
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(text for item in items if item is not None and (text := str(item).strip()))


def _split_text(text: str, separators: str) -> list[object]:
    if text.startswith("["):
        import ast

        # pandas writes a list into a CSV cell in Python's own notation.
        for read in (json.loads, ast.literal_eval):
            try:
                return list(read(text))
            except (ValueError, SyntaxError, TypeError):
                continue
    separator = next((mark for mark in separators if mark in text), None)
    return [*text.split(separator)] if separator else [text]


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """As in Python 3.12's itertools."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch
