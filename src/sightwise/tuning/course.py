"""All that one training needs, read and checked."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from sightwise.core.settings import Precision
from sightwise.grounding.frames import Frame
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
    sides: tuple[list[Sample], list[Sample], list[Sample]]
    """The rows to teach, to hold out, and for a first stage that trains the projector alone."""
    digests: dict[Path, str]
    frame: Frame | None
    """Of the boxes in the rows' text, if there are any."""
    encoder: Path | None
    image_size: int | None
    recordings: dict[str, str]
    """The kind of each, by its digest."""
    encoders: dict[str, Path]
    """For those kinds."""
    decoders: dict[str, str]
    """By modality: those whose conditioning is learned."""

    @property
    def taught(self) -> list[Sample]:
        return self.sides[0]

    @property
    def held_out(self) -> list[Sample]:
        return self.sides[1]

    @property
    def aligning(self) -> list[Sample]:
        return self.sides[2]

    @property
    def samples(self) -> list[Sample]:
        return [sample for side in self.sides for sample in side]

    @cached_property
    def is_omni(self) -> bool:
        return bool(self.recordings) or any(any(sample.signals) for sample in self.samples)

    def signalled(self, modality: str) -> list[str]:
        """The answers that are to be given in it."""
        turns = (turn for sample in self.samples for turn in sample.turns)
        return list({answer: None for _, _, answer, signal in turns if signal == modality})

    @cached_property
    def locates(self) -> bool:
        return any(sample.search for sample in self.taught)
