"""What a benchmark is made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sightwise.datasets.files import Data
from sightwise.datasets.submissions import Submission
from sightwise.scoring.metric import Metric

Task = Literal["answer", "brief", "prose", "describe", "refer", "detect", "outline"]
"""`brief` and `prose` fix an answer's length, which `answer` leaves to the question's wording."""
ANSWER_TASKS = ("answer", "brief", "prose")


@dataclass(frozen=True, slots=True)
class Example:
    """A question with its reference. Methods get only a `Question` made from it."""

    id: str
    images: tuple[Path, ...]
    question: str
    answers: tuple[str, ...] = ()
    """Each is right. With choices, it is the right one's text."""
    choices: tuple[str, ...] = ()
    category: str = ""
    task: Task = "answer"
    words: int = 0
    """The length of a description."""
    truth: Any = None
    """Whatever else its scorer needs."""

    @property
    def cluster(self) -> str:
        return cluster_of(self.images, self.id)


def cluster_of(images: Iterable[object], id: str) -> str:
    """Questions that share it are sampled together."""
    return "|".join(map(str, images)) or id


Predictions = Sequence[Any]
"""One for each example, and None where there is no answer."""
Scorer = Callable[[Sequence[Example], Predictions], dict[str, Metric]]
"""The first metric is the headline."""


def as_given(example: Example, value: Any) -> Any:
    """The answer as given."""
    return value


@dataclass(frozen=True)
class Benchmark:
    title: str
    read: Callable[[Data, str], Iterable[Example]]
    """Takes the files and the split."""
    score: Scorer
    source: str = ""
    """Where to get the files."""
    splits: tuple[str, ...] = ("",)
    """The first is the default."""
    hub: Callable[[str], Iterable[Example]] | None = None
    parser: Callable[[Example, Any], Any] = as_given
    """From a method's value to the prediction. Its docstring goes in the protocol."""
    submission: Submission = Submission()  # noqa: RUF009 (it is frozen)
    rated: Literal["similarity", "review"] | None = None
    """A further score that takes a model."""
    mixes_text: bool = False
    """Whether some of its questions have images and others don't."""


def each(
    score: Callable[[Any, Example], float], examples: Sequence[Example], predictions: Predictions
) -> list[float]:
    """No answer scores 0."""
    pairs = zip(examples, predictions, strict=True)
    return [0 if said is None else score(said, example) for example, said in pairs]
