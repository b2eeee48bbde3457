"""What training makes smaller."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from torch import Tensor
from torch.nn.functional import logsigmoid

from sightwise.tuning.learner import Learner
from sightwise.tuning.lessons import Lesson
from sightwise.tuning.plan import ROW_TOKENS
from sightwise.tuning.results import Change


class Supervised:
    """Cross-entropy on the answers' tokens."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def parameters(self, rate: float) -> list[dict[str, Any]]:
        return [{"params": self.learner.parameters(), "lr": rate}]

    def weight(self, lesson: Lesson) -> int:
        """A step's loss is divided by the sum of these."""
        return lesson.targets

    def loss(self, lessons: Sequence[Lesson]) -> Tensor:
        return -self.learner.log_probabilities(lessons).sum()

    def changes(self, held_out: Sequence[Lesson]) -> Iterable[Change]:
        """What it can show of its own parts."""
        return ()

    def save(self, folder: Path) -> None:
        """The parts that it trained beside the model."""


class Preference(Supervised):
    """DPO. The starting model's probabilities are taken once, so no second model is kept."""

    def __init__(self, learner: Learner, lessons: Sequence[Lesson], beta: float) -> None:
        super().__init__(learner)
        self._beta = beta
        self._start = dict(zip(lessons, map(margins, measured(learner, lessons)), strict=True))

    def weight(self, lesson: Lesson) -> int:
        return len(lesson.lines) // 2

    def loss(self, lessons: Sequence[Lesson]) -> Tensor:
        now = margins(self.learner.log_probabilities(lessons))
        gain = now - torch.cat([self._start[lesson] for lesson in lessons]).to(now)
        return -logsigmoid(self._beta * gain).sum()


def margins(log_probabilities: Tensor) -> Tensor:
    return log_probabilities[::2] - log_probabilities[1::2]


@torch.no_grad()
def measured(learner: Learner, lessons: Sequence[Lesson]) -> list[Tensor]:
    """The log probabilities of each lesson's lines."""
    with PartialState().split_between_processes(list(lessons)) as share:
        found = [
            part.cpu()
            for row in rows_of(share)
            for part in learner.log_probabilities(row).split([len(one.lines) for one in row])
        ]
    every: list[Tensor] = gather_object(found)
    return every


def rows_of(lessons: Sequence[Lesson]) -> Iterator[list[Lesson]]:
    """Those that share a pass."""
    row: list[Lesson] = []
    for lesson in lessons:
        if row and sum(one.tokens for one in row) + lesson.tokens > ROW_TOKENS:
            yield row
            row = []
        row.append(lesson)
    if row:
        yield row
