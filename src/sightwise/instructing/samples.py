"""A row of training data."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sightwise.core.region import Region
from sightwise.core.searches import Search


class Exchange(NamedTuple):
    question: str
    answer: str


@dataclass(frozen=True)
class Sample:
    images: tuple[Path, ...]
    exchanges: tuple[Exchange, ...]
    choices: tuple[str, ...] = ()
    """For the first question."""
    rejected: str = ""
    """A worse answer to the last question."""
    search: Search | None = None
    found: tuple[Region, ...] = ()
    """What the search should find, in fractions of the image."""
    labelled_by: str = ""
    place: str = ""
    """Where the user can find it, such as `pets.csv, row 3`."""
    references: tuple[str, ...] = ()
    """Every right answer to the first question, where a table lists them."""
