"""`calibrate`: a threshold for a target error rate, from the user's own labelled rows."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

from sightwise.core.answer import Answer
from sightwise.core.errors import InputError
from sightwise.core.odds import logit
from sightwise.core.places import PathLike
from sightwise.core.settings import Options, Settings
from sightwise.core.tasks import blocking
from sightwise.evals.answering import answer_all, credits
from sightwise.evals.loading import load_answerable, split_by_image
from sightwise.evals.refitting import refit as refit_weights
from sightwise.methods.profile_files import check_target, write_profile
from sightwise.methods.registry import as_profile, with_profile
from sightwise.models.team import open_team
from sightwise.runs.runner import Progress
from sightwise.scoring.calibration import calibration_error
from sightwise.scoring.fitting import Case, fit_weights
from sightwise.scoring.risk import threshold_for
from sightwise.tables.frames import Frame

_FLATTEST_CURVE = 0.01


@dataclass(frozen=True)
class Calibration:
    n: int
    """The rows that set the threshold."""
    accuracy: float
    calibration_error: float
    """Of the confidences as they were. Like all shares here, it runs from 0 to 100."""
    error_rate: float
    threshold: float | None
    """For `min_confidence`. None where the rows can't support the target."""
    coverage: float | None
    """The share of the rows that reach the threshold."""
    observed_error: float | None
    output: Path | None


async def calibrate_async(
    table: PathLike | Frame,
    output: PathLike | None = None,
    *,
    error_rate: float = 0.1,
    refit: bool = False,
    data: PathLike | None = None,
    limit: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Calibration:
    """Find the least confidence at which at most `error_rate` of the answers are wrong.

    `output` gets a file for `method` that applies it, and rescales confidences to these rows.
    With `refit`, half of the images first fit `auto`'s weights, which only that file holds.
    """
    settings, path = (
        replace(Settings(**options), min_confidence=None),
        Path(output) if output else None,
    )
    if not 0 < error_rate < 1:
        raise InputError(f"error-rate is {error_rate}; use a share between 0 and 1, such as 0.1")
    if path:
        check_target(path, settings.method)
    elif refit:
        raise InputError("--refit needs -o FILE.json, to keep the weights in")
    dataset = await asyncio.to_thread(load_answerable, table, data, limit)
    async with open_team(settings) as team:
        profile = as_profile(settings.method, (await team.model()).backend.revision)
        if refit:
            fitting, dataset = split_by_image(dataset, 0.5)
            profile = await refit_weights(team, [fitting], progress)
        profile = replace(profile, curve=None, min_confidence=None)
        method = partial(with_profile, profile=profile)
        (answers,) = (await answer_all(team, {"": method}, dataset.examples, progress)).values()
    scores = credits(dataset, dataset.examples, [answer.prediction for answer in answers])
    rated = [
        (round(answer.confidence, 4), score, example.cluster)
        for answer, score, example in zip(answers, scores, dataset.examples, strict=True)
        if answer.confidence is not None
    ]
    if not rated:
        raise InputError(
            "no answer has a confidence: it takes short answers, and a model's logprobs"
        )
    found = threshold_for(error_rate, *zip(*rated, strict=True))
    if path:
        least = found and found.confidence
        write_profile(
            replace(profile, curve=fit_curve(answers, scores), min_confidence=least), path
        )
    return Calibration(
        len(scores),
        100 * sum(scores) / len(scores),
        calibration_error((confidence, score) for confidence, score, _ in rated).value,
        100 * error_rate,
        found and found.confidence,
        found and 100 * found.coverage * len(rated) / len(scores),
        found and 100 * found.error,
        path,
    )


def fit_curve(answers: Sequence[Answer], scores: Sequence[float]) -> tuple[float, float] | None:
    """Platt's scaling. It keeps the order of the confidences, and so what a threshold keeps."""
    cases = [
        Case([{"slope": logit(answer.confidence), "shift": 1}], [score], is_open=True)
        for answer, score in zip(answers, scores, strict=True)
        if answer.confidence is not None
    ]
    weights = fit_weights(cases) if cases else {}
    return (max(weights["slope"], _FLATTEST_CURVE), weights["shift"]) if cases else None


calibrate = blocking(calibrate_async)
