"""Paired differences in what the model finds likely, on held-out images."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from sightwise.evals.finishing import interval
from sightwise.scoring.intervals import differences
from sightwise.scoring.metric import Metric
from sightwise.tuning.lessons import Lesson
from sightwise.tuning.objectives import margins
from sightwise.tuning.results import Change


@dataclass(frozen=True)
class Measured:
    lessons: Sequence[Lesson]
    log_probabilities: Sequence[Tensor]

    def sums(self, *, dpo: bool) -> list[tuple[float, int]]:
        """Each lesson's margins and pairs, or its loss and tokens."""
        return [
            (float(margins(lines).sum()), len(lines) // 2)
            if dpo
            else (-float(lines.sum()), lesson.targets)
            for lesson, lines in zip(self.lessons, self.log_probabilities, strict=True)
        ]


def change(name: str, before: Measured, after: Measured, *, dpo: bool = False) -> Change:
    # A metric is in percent.
    first, second = (
        Metric("ratio", [(total / 100, count) for total, count in side.sums(dpo=dpo)])
        for side in (before, after)
    )
    (found,) = differences([(first, second)], [one.images or id(one) for one in after.lessons])
    return Change(name, first.value, second.value, interval(found))
