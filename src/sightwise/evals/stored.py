"""Evaluations on disk. Each is a journal that also holds all that a comparison or report needs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from sightwise.core.errors import InputError, StorageError, too_new
from sightwise.datasets.benchmark import cluster_of
from sightwise.scoring.metric import Metric
from sightwise.store.database import home
from sightwise.store.journal import Journal

FORMAT_VERSION = 1


class Item(NamedTuple):
    """One question of a run."""

    id: str
    images: Sequence[str]
    question: str
    choices: Sequence[str]
    answers: Sequence[str]
    category: str
    task: str
    prediction: Any
    status: str
    confidence: float | None
    error: str | None
    score: float | None
    """On the headline metric, from 0 to 1 for an accuracy."""
    key: str
    """Of its result in the journal."""

    @property
    def cluster(self) -> str:
        return cluster_of(self.images, self.id)


@dataclass(frozen=True)
class Result:
    run: str
    benchmark: str
    split: str
    method: str
    model: str
    n: int
    images: int
    metrics: dict[str, float | None]
    """From 0 to 100, the headline first. None where one is undefined."""
    intervals: dict[str, list[float] | None]
    """95%, resampled by image."""
    counts: dict[str, int]
    categories: dict[str, dict[str, Any]]
    model_labelled: list[str]
    """The metrics that rest on a judge."""
    protocol: dict[str, Any]
    record: dict[str, Any]
    created: str
    seconds: float | None = None
    """The models' time for all of its replies, the cached ones too, each counted once."""
    cost: float | None = None
    """In US dollars, counted likewise."""
    problems: dict[str, list[str]] = field(default_factory=dict)
    """For predictions made elsewhere: the ids that are missing, extra or repeated."""
    first_error: str | None = None
    format: int = FORMAT_VERSION

    @property
    def headline(self) -> str:
        return next(iter(self.metrics))


class StoredRun:
    def __init__(self, path: Path) -> None:
        self._path = path
        if not (facts := self._fact("result")):
            raise InputError(f"{path.stem} is unfinished; run its command again")
        if facts["format"] > FORMAT_VERSION:
            raise StorageError(too_new(path))
        self.result = Result(**facts)

    @cached_property
    def items(self) -> list[Item]:
        return [Item(*cells) for cells in self._fact("items")]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {name: Metric(**parts) for name, parts in self._fact("metrics").items()}

    @cached_property
    def answers(self) -> dict[str, dict[str, Any]]:
        """With their steps and evidence, by key."""
        with closing(Journal(self._path)) as journal:
            return journal.results()

    def submission(self) -> str:
        return str(self._fact("submission"))

    def _fact(self, name: str) -> Any:
        with closing(Journal(self._path)) as journal:
            return journal.fact(name)


def run_id(benchmark: str, method: str, identity: str) -> str:
    return "-".join([benchmark, *re.findall(r"[a-z0-9]+", method.lower())[:4], identity[:8]])


def open_journal(run: str) -> Journal:
    return Journal(_folder() / f"{run}.sqlite").held(run)


def find_run(run: str | Result) -> StoredRun:
    """By its id, by a part of it that no other has, or by its file."""
    name = run.run if isinstance(run, Result) else str(run)
    if name.endswith(".sqlite") and Path(name).is_file():
        return StoredRun(Path(name))
    paths = [path for path in _folder().glob("*.sqlite") if name in path.stem]
    paths = [path for path in paths if path.stem == name] or paths
    if len(paths) != 1:
        problem = f"{len(paths)} runs match" if paths else "there is no run"
        raise InputError(f"{problem} {name!r}; `sightwise runs` lists them")
    return StoredRun(paths[0])


def list_runs() -> list[Result]:
    """The runs that have been scored, oldest first."""
    results = []
    for path in _folder().glob("*.sqlite"):
        try:
            results.append(StoredRun(path).result)
        except InputError:
            continue
    return sorted(results, key=lambda result: result.created)


def _folder() -> Path:
    return home() / "evals"
