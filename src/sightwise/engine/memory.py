"""A store of tensors, bounded in bytes and in entries."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache
from torch import Tensor

T = TypeVar("T")


def bounded_store(budget: int, entries: int, nbytes: Callable[[T], int]) -> LRUCache[Hashable, T]:
    """Least recently used goes first. An item over the whole budget is kept, but alone."""
    return LRUCache(budget, lambda item: min(max(nbytes(item), budget // entries), budget))


def tensor_bytes(tree: Any) -> int:
    if isinstance(tree, Tensor):
        return tree.nbytes
    return sum(map(tensor_bytes, tree.values() if isinstance(tree, dict) else tree))
