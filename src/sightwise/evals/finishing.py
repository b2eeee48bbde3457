"""From predictions to a stored result with its intervals."""

import math
import platform
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import compress
from typing import Any, NamedTuple

from sightwise.core.answer import STATUSES
from sightwise.core.bulk import in_bulk
from sightwise.core.errors import InputError, one_line
from sightwise.core.notes import note
from sightwise.core.settings import DEFAULT_MODEL, Settings
from sightwise.core.version import __version__
from sightwise.datasets.benchmark import ANSWER_TASKS, Example
from sightwise.evals import judging
from sightwise.evals.loading import Dataset
from sightwise.evals.stored import Item, Result
from sightwise.models.team import Team
from sightwise.scoring.answers import chosen
from sightwise.scoring.calibration import calibration_error
from sightwise.scoring.intervals import Estimate, estimates
from sightwise.scoring.metric import Metric
from sightwise.store.journal import Journal

MOST_CATEGORIES = 100


class Outcome(NamedTuple):
    prediction: Any
    status: str = "answered"
    confidence: float | None = None
    error: str | None = None
    key: str = ""


async def finish(
    journal: Journal,
    dataset: Dataset,
    outcomes: Sequence[Outcome],
    scorers: Team,
    *,
    judge: bool,
    protocol: dict[str, Any],
    record: dict[str, Any],
    **facts: Any,
) -> Result:
    """`scorers` has the judge and the embedder. `facts` are further fields of the result."""
    said = [outcome.prediction for outcome in outcomes]
    metrics, helpers = await _metrics(dataset, said, scorers, judge=judge)
    return _store(journal, dataset, outcomes, metrics, record, protocol=protocol | helpers, **facts)


@in_bulk()
def _store(
    journal: Journal,
    dataset: Dataset,
    outcomes: Sequence[Outcome],
    metrics: dict[str, Metric],
    record: dict[str, Any],
    **facts: Any,
) -> Result:
    examples = dataset.examples
    name, headline = next(iter(metrics.items()))
    scores = [None if math.isnan(s) else round(s / 100, 9) for s in headline.each().tolist()]
    if "accuracy" in name and any(outcome.confidence is not None for outcome in outcomes):
        confidences = (outcome.confidence for outcome in outcomes)
        metrics["calibration_error"] = calibration_error(zip(confidences, scores, strict=True))
    clusters = [example.cluster for example in examples]
    found = dict(zip(metrics, estimates(list(metrics.values()), clusters), strict=True))
    libraries = {name: version(name) for name in ("torch", "transformers")}
    versions = {"sightwise": __version__, "python": platform.python_version(), **libraries}
    result = Result(
        benchmark=dataset.name,
        split=dataset.split,
        n=len(examples),
        images=len({example.images for example in examples} - {()}),
        metrics={name: estimate.value for name, estimate in found.items()},
        intervals={name: interval(estimate) for name, estimate in found.items()},
        counts=dict.fromkeys(STATUSES, 0) | Counter(outcome.status for outcome in outcomes),
        categories=_categories(headline, examples, clusters),
        model_labelled=[name for name, metric in metrics.items() if metric.model_labelled],
        record={"title": dataset.benchmark.title, "data": dataset.origin, "versions": versions}
        | record,
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        first_error=next((o.error for o in outcomes if o.status == "failed"), None),
        **facts,
    )
    journal.set_facts(
        items=[_item(*parts) for parts in zip(examples, outcomes, scores, strict=True)],
        metrics={name: vars(metric) for name, metric in metrics.items()},
        submission=_submission(dataset, [outcome.prediction for outcome in outcomes]),
        result=vars(result),
    )
    return result


def interval(estimate: Estimate) -> list[float] | None:
    _, low, high = estimate
    return None if low is None or high is None else [low, high]


def has_judge(settings: Settings) -> bool:
    """The default model gives any two answers the same mark, so it judges only when told to."""
    return "judge" in settings.roles or str(settings.model) != DEFAULT_MODEL


def uses_judge(dataset: Dataset, settings: Settings, is_asked: bool) -> bool:
    if dataset.benchmark.rated == "review":
        if not (is_asked or has_judge(settings)):
            note("the relative score takes a strong judge; name one with --role judge=MODEL")
        return is_asked or has_judge(settings)
    judge = is_asked or "judge" in settings.roles
    if judge and any(e.task not in ANSWER_TASKS for e in dataset.examples):
        raise InputError(
            f"a judge marks answers right or wrong, and {dataset.name} has other tasks"
        )
    return judge


async def _metrics(
    dataset: Dataset, said: list[Any], team: Team, *, judge: bool
) -> tuple[dict[str, Metric], dict[str, str]]:
    """Also names the models that helped."""
    examples, rated = dataset.examples, dataset.benchmark.rated
    try:
        with in_bulk():
            metrics = dataset.benchmark.score(examples, said)
    except (LookupError, TypeError, ValueError, AssertionError) as error:
        raise InputError(f"{dataset.name} can't score these ({one_line(error)})") from error
    embeds = rated == "similarity" or ("embedder" in team.settings.roles and examples[0].answers)
    if judge and rated == "review":
        metrics = await judging.reviewed(team, examples, said) | metrics
    elif judge:
        metrics |= await judging.judged(team, examples, said)
    if embeds:
        metrics |= await judging.similar(team, examples, said)
    roles = compress(("judge", "embedder"), (judge, embeds))
    return metrics, {role: (await team.model(role)).name for role in roles}


def _categories(
    headline: Metric, examples: Sequence[Example], clusters: list[str]
) -> dict[str, dict[str, Any]]:
    members = defaultdict(list)
    for number, example in enumerate(examples):
        if example.category:
            members[example.category].append(number)
    found = {}
    for name in sorted(sorted(members, key=lambda name: -len(members[name]))[:MOST_CATEGORIES]):
        (estimate,) = estimates(
            [headline.only(members[name])], [clusters[n] for n in members[name]]
        )
        found[name] = {
            "n": len(members[name]),
            "value": estimate.value,
            "interval": interval(estimate),
        }
    return found


def _item(example: Example, outcome: Outcome, score: float | None) -> Item:
    images, choices, answers = tuple(map(str, example.images)), example.choices, example.answers
    asked = example.id, images, example.question, choices, answers, example.category, example.task
    prediction, status, confidence, error, key = outcome
    return Item(*asked, prediction, status, confidence, error, score, key)


def _submission(dataset: Dataset, said: list[Any]) -> str:
    form, examples = dataset.benchmark.submission, dataset.examples
    if form.shape == "results":
        picks = (s and chosen(str(s), e.choices) for e, s in zip(examples, said, strict=True))
        said = [e.choices.index(p) if p else None for e, p in zip(examples, picks, strict=True)]
    return form.text(form.document(zip((example.id for example in examples), said, strict=True)))
