"""All that one training needs, read and checked."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from sightwise.core.settings import Precision
from sightwise.instructing.samples import Sample
from sightwise.tuning.plan import Plan


@dataclass(frozen=True)
class Course:
    plan: Plan
    name: str
    """Of the model to start from, as an adapter will record it."""
    model: Path
    detail: Literal["low", "full"]
    precision: Precision
    taught: list[Sample]
    held_out: list[Sample]
    digests: dict[Path, str]
    encoder: Path | None = None
    image_size: int | None = None
    aligning: list[Sample] = field(default_factory=list)
    """For a first stage that trains the projector alone."""

    @property
    def samples(self) -> list[Sample]:
        return [*self.taught, *self.held_out, *self.aligning]

    @property
    def locates(self) -> bool:
        return any(sample.search for sample in self.taught)
