"""An instruction to find things, which also fixes the form of the reply."""

import math
from dataclasses import dataclass

MOST_NAMES = 100
"""There is a category token for each."""


@dataclass(frozen=True, slots=True)
class Search:
    names: tuple[str, ...]
    """A set of classes, or one phrase."""
    points: int = 0
    """In each outline. 0 asks for boxes alone."""

    @property
    def form(self) -> str:
        return f"Give outlines of {self.points} points." if self.points else "Give boxes."

    @property
    def angles(self) -> list[float]:
        """Each point lies on a ray from its box's centre, clockwise from the top."""
        return [math.tau * (n / self.points - 0.25) for n in range(self.points)]
