"""What `tune` returns."""

from dataclasses import dataclass
from pathlib import Path

from sightwise.evals.stored import Result


@dataclass(frozen=True)
class Change:
    """In nats, on the held-out images."""

    name: str
    before: float
    after: float
    interval: list[float] | None
    """95%, for the difference."""


@dataclass(frozen=True)
class Tuned:
    output: Path
    rows: int
    held_out_rows: int
    losses: dict[str, list[float]]
    """Of each step, by stage."""
    seconds: float
    """That this call spent encoding and training."""
    changes: list[Change]
    results: list[Result]
    """The answers to the held-out rows, before and after."""
