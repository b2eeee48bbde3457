"""Each paper's main table as a list of evaluations, with the figures that it reports."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Unpack

from sightwise.core.errors import InputError
from sightwise.core.places import PathLike
from sightwise.core.settings import Options, Settings
from sightwise.core.tasks import blocking
from sightwise.datasets.files import MissingDataError
from sightwise.evals.evaluating import evaluate_dataset
from sightwise.evals.finishing import has_judge
from sightwise.evals.loading import load
from sightwise.evals.stored import Result
from sightwise.runs.runner import Progress

_THINKING = 16_000


class _Line(NamedTuple):
    benchmark: str
    method: str
    paper: dict[str, float | None]
    """The paper's figure for each metric."""
    thinking: int = 0
    limit: int | None = None


def _lines(benchmark: str, metric: str, figures: dict[str, float], **rest: int) -> list[_Line]:
    return [_Line(benchmark, method, {metric: paper}, **rest) for method, paper in figures.items()]


def _direct(benchmark: str, limit: int | None = None, **paper: float | None) -> _Line:
    return _Line(benchmark, "direct", paper, limit=limit)


RECIPES: dict[str, list[_Line]] = {
    "sar": [
        *_lines(
            "okvqa", "accuracy", {"direct": 43.59, "resolve": 49.65, "resolve:few-shot": 50.02}
        ),
        *_lines(
            "okvqa", "accuracy", {"resolve": 46.5, "resolve:few-shot": 46.86}, thinking=_THINKING
        ),
        *_lines("okvqa", "accuracy", {"sar": 47.05, "sar:few-shot": 48.73}),
    ],
    "paragraphs": [
        _direct(
            "stanfordparagraphs",
            5000,
            meteor_exact_stem=24.35,
            bleu_1=21.15,
            bleu_2=9.3,
            bleu_3=4.01,
            bleu_4=1.84,
            embedding_similarity=70.18,
        )
    ],
    "svpr": [
        *_lines(
            "webqa",
            "judged_accuracy",
            {"direct": 61.8, "cot": 62.2, "scaffold": 68.4, "svpr": 71.6},
        ),
        *_lines(
            "gqa",
            "judged_accuracy",
            {"direct": 47.2, "cot": 51.2, "scaffold": 55.4, "svpr": 65.2},
            limit=250,
        ),
    ],
    "pope": [
        _direct("pope", f1_random=89.29, f1_popular=83.45, f1_adversarial=78.45),
        _direct("chair", 2000, chair_i=2.5, chair_s=3.4),
    ],
    "visionllm": [
        _direct("cocodetection", ap=44.6),
        _direct("cocooutlines", ap=25.1),
        _direct("refcoco", accuracy=80.6),
        _direct("cococaptions", bleu_4=31.0, cider=112.5),
    ],
    "llava": [_direct("llavabench", relative_score=67.3), _direct("scienceqa", accuracy=90.92)],
    "survey": [
        _direct(name, accuracy=None) for name in ("arc", "hellaswag", "boolq", "mmlu", "truthfulqa")
    ],
}


@dataclass(frozen=True)
class Figure:
    benchmark: str
    method: str
    metric: str
    paper: float | None
    result: Result | None
    note: str = ""
    """Why there is no result, or none on the paper's metric."""


async def recipe_async(
    name: str,
    *,
    data: PathLike | None = None,
    limit: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> list[Figure]:
    """Rerun a paper's main table with your models. A line whose data is missing says so."""
    if name not in RECIPES:
        raise InputError(f"there is no recipe {name!r}; use one of: {', '.join(RECIPES)}")
    settings, figures = Settings(**options), list[Figure]()
    calls: dict[tuple[str, int], list[_Line]] = {}
    for line in RECIPES[name]:
        calls.setdefault((line.benchmark, line.thinking), []).append(line)
    for (benchmark, thinking), lines in calls.items():
        results: Sequence[Result | None] = [None] * len(lines)
        note, methods = "", [line.method for line in lines]
        try:
            dataset = await asyncio.to_thread(
                load, benchmark, data, None, limit or lines[0].limit, seed
            )
            results = await evaluate_dataset(
                dataset,
                methods,
                [str(settings.model)],
                replace(settings, thinking=thinking),
                judge="judged_accuracy" in lines[0].paper and has_judge(settings),
                progress=progress,
            )
        except MissingDataError as error:
            note = str(error)
        for line, result in zip(lines, results, strict=True):
            label = line.method + ", thinking" * bool(thinking)
            figures += (
                _figure(benchmark, label, *figure, result, note) for figure in line.paper.items()
            )
    if not any(figure.result for figure in figures):
        raise MissingDataError(figures[0].note)
    return figures


def _figure(
    benchmark: str, method: str, metric: str, paper: float | None, result: Result | None, note: str
) -> Figure:
    # Without the official word list, CHAIR goes by a longer name.
    if result and not (own := [name for name in result.metrics if name.startswith(metric)]):
        note = f"The paper's {metric} takes a strong judge: name one with --role judge=MODEL."
        return Figure(benchmark, method, result.headline, None, result, note)
    return Figure(benchmark, method, own[0] if result else metric, paper, result, note)


recipe = blocking(recipe_async)
