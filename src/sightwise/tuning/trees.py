"""Sequences that start alike, laid out so that what they share is computed once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


class Tree:
    def __init__(self) -> None:
        self.ids: list[int] = []
        self.depths: list[int] = []
        self._nodes: dict[tuple[int, int], int] = {}

    def add(self, ids: Sequence[int]) -> list[int]:
        """Returns where each of its tokens lies."""
        node, places = -1, []
        for depth, token in enumerate(ids):
            node = self._nodes.setdefault((node, token), len(self.ids))
            if node == len(self.ids):
                self.ids.append(token)
                self.depths.append(depth)
            places.append(node)
        return places

    def mask(self) -> NDArray[np.bool_]:
        """A token sees itself and its ancestors, and so no other question."""
        sees = np.eye(len(self.ids), dtype=bool)
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                sees[node] |= sees[parent]
        return sees
