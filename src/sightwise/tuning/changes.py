"""Paired differences in what the model finds likely, on held-out images."""

from collections.abc import Hashable, Iterator, Sequence

from sightwise.evals.finishing import interval
from sightwise.scoring.intervals import differences
from sightwise.scoring.metric import Metric
from sightwise.tuning.learner import Learner
from sightwise.tuning.lessons import Lesson
from sightwise.tuning.objectives import margins, measured
from sightwise.tuning.results import Change

Sum = tuple[float, int]


def sums(learner: Learner, lessons: Sequence[Lesson], *, dpo: bool = False) -> dict[Lesson, Sum]:
    """Each lesson's margins and pairs, or its loss and tokens."""
    return {
        lesson: (float(margins(lines).sum()), len(lines) // 2)
        if dpo
        else (-float(lines.sum()), lesson.targets)
        for lesson, lines in zip(lessons, measured(learner, lessons), strict=True)
    }


def likelihood_changes(
    learner: Learner,
    before: dict[Lesson, Sum],
    swapped: dict[str, dict[Lesson, Lesson]],
    *,
    dpo: bool,
) -> Iterator[Change]:
    """`swapped` has, for each kind of file, lessons with another's in place of their own."""
    after = sums(learner, [*before], dpo=dpo)
    sides = {"preference margin" if dpo else "loss": before}
    for kind, pairs in swapped.items():
        astray = sums(learner, [*pairs.values()]).values()
        sides[f"loss, from a shuffled {kind} to the right one"] = dict(
            zip(pairs, astray, strict=True)
        )
    for name, side in sides.items():
        if side:
            images = [lesson.images or id(lesson) for lesson in side]
            yield change(name, [*side.values()], [after[lesson] for lesson in side], images)


def change(name: str, before: list[Sum], after: list[Sum], images: Sequence[Hashable]) -> Change:
    first, second = (  # A metric is in percent.
        Metric("ratio", [(total / 100, count) for total, count in side]) for side in (before, after)
    )
    (found,) = differences([(first, second)], images)
    return Change(name, first.value, second.value, interval(found))
