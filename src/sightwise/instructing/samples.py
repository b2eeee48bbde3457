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
    """Or recordings."""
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
    shown: tuple[int, ...] = ()
    """How many of the files each question opens with. By default the first has them all."""
    signals: tuple[str, ...] = ()
    """The modality that each answer is to be given in, or nothing for text."""

    @property
    def turns(self) -> list[tuple[int, str, str, str]]:
        """Each exchange, between the number of its files and its signal."""
        count = len(self.exchanges)
        shown = self.shown or (len(self.images), *[0] * (count - 1))
        parts = zip(shown, self.exchanges, self.signals or [""] * count, strict=True)
        return [(files, *exchange, signal) for files, exchange, signal in parts]
