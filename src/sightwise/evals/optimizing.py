"""`optimize`: pick the method, wording and examples on some rows, and measure on the rest."""

import asyncio
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

from sightwise.core.forms import wants_yes_or_no
from sightwise.core.profile import Profile
from sightwise.core.settings import Options, Settings
from sightwise.core.tasks import blocking
from sightwise.datasets.benchmark import Example
from sightwise.evals.answering import answer_all, credits
from sightwise.evals.calibrating import fit_curve
from sightwise.evals.evaluating import evaluate_dataset
from sightwise.evals.loading import PathLike, load_answerable, split_by_image
from sightwise.evals.stored import Result
from sightwise.methods.forms import MOST_LETTERED
from sightwise.methods.profile_files import check_target, write_profile
from sightwise.methods.registry import as_profile, with_profile
from sightwise.models.team import open_team
from sightwise.runs.runner import Progress

METHODS = ("auto", "direct", "resolve", "cot")
INSTRUCTIONS = (
    "Answer in one word.",
    "Give only the answer, as exactly as the image allows.",
    "Answer briefly, copying any text or number just as it is written.",
)

_CHOOSING_SHARE = 0.6
_EXAMPLES = 4
_USES_PER_CHOICE = 3
_LEAST_GAIN = 2
"""Rows by which a change must beat the best so far, so that a lucky one isn't kept."""


@dataclass(frozen=True)
class Optimized:
    output: Path
    chosen: str
    tried: dict[str, float]
    """Each candidate's score on the rows that chose among them, which flatters the winner."""
    results: list[Result]
    """On the other rows: the starting method, then the file."""


async def optimize_async(
    table: PathLike,
    output: PathLike | None = None,
    *,
    data: PathLike | None = None,
    limit: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Optimized:
    """Save the best setup as a file for `method`. It starts from `method`, and must beat it."""
    settings = Settings(**options)
    path = Path(output or f"{Path(table).stem}.method.json")
    check_target(path, settings.method)
    dataset = await asyncio.to_thread(load_answerable, table, data, limit)
    choosing, held_out = split_by_image(dataset, _CHOOSING_SHARE)
    shown = _pick_examples(choosing.examples)
    rows = [example for example in choosing.examples if example not in shown]
    tried: dict[str, float] = {}
    async with open_team(settings) as team:
        best = as_profile(settings.method, (await team.model()).backend.revision)
        name, top, curve = best.method, float("-inf"), None
        for changes in (_same, _methods, _wordings, _examples):
            candidates = dict(changes(name, replace(best, curve=None), rows, shown))
            methods = {n: partial(with_profile, profile=p) for n, p in candidates.items()}
            found = await answer_all(team, methods, rows, progress) if methods else {}
            for label, answers in found.items():
                scores = credits(dataset, rows, [answer.prediction for answer in answers])
                tried[label] = 100 * sum(scores) / len(scores)
                if sum(scores) >= top + _LEAST_GAIN:
                    name, best, top, curve = (
                        label,
                        candidates[label],
                        sum(scores),
                        fit_curve(answers, scores),
                    )
    write_profile(replace(best, curve=curve), path)
    methods_compared, models = [settings.method, str(path)], [str(settings.model)]
    results = await evaluate_dataset(
        held_out, methods_compared, models, settings, progress=progress
    )
    return Optimized(path, name, tried, results)


Candidates = Iterator[tuple[str, Profile]]


def _same(name: str, best: Profile, *_: Sequence[Example]) -> Candidates:
    yield name, best


def _methods(name: str, best: Profile, *_: Sequence[Example]) -> Candidates:
    return ((method, replace(best, method=method)) for method in METHODS if method != best.method)


def _wordings(
    name: str, best: Profile, rows: Sequence[Example], _: Sequence[Example]
) -> Candidates:
    for instruction in INSTRUCTIONS if _open(rows) else ():
        yield f'{name}, "{instruction}"', replace(best, instruction=instruction)
    uses = Counter(example.answers[0] for example in _open(rows))
    if 2 <= len(uses) <= min(MOST_LETTERED, uses.total() / _USES_PER_CHOICE):
        yield (
            f"{name}, with the table's answers as choices",
            replace(best, choices=tuple(sorted(uses))),
        )


def _examples(
    name: str, best: Profile, _: Sequence[Example], shown: Sequence[Example]
) -> Candidates:
    if shown and not best.choices:
        pairs = tuple((example.question, example.answers[0]) for example in shown)
        yield f"{name}, {len(pairs)} examples", replace(best, examples=pairs)


def _pick_examples(rows: Sequence[Example]) -> list[Example]:
    """With different answers, so that none is taught as the usual one."""
    by_answer = {example.answers[0]: example for example in _open(rows)}
    count = min(_EXAMPLES, len(by_answer), len(rows) // 5)
    return random.Random(0).sample(list(by_answer.values()), count)


def _open(rows: Sequence[Example]) -> list[Example]:
    return [row for row in rows if not (row.choices or wants_yes_or_no(row.question))]


optimize = blocking(optimize_async)
