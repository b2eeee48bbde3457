"""The gallery's data: each question with every run's answer, and a small copy of each image."""

import base64
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from sightwise.core.errors import InputError
from sightwise.core.places import to_path
from sightwise.evals.comparing import identity
from sightwise.evals.stored import Item, StoredRun
from sightwise.media.pictures import small_jpeg
from sightwise.reports.analyses import Findings, steps_of
from sightwise.runs.fetching import fetch
from sightwise.scoring.answers import plain_form

MOST_QUESTIONS = 10_000

_LISTING_TASKS = ("detect", "outline")
_LONGEST_TEXT = 1500
_MOST_STEPS = 40
_MOST_BOXES = 30
_LEAST_BOX_SCORE = 0.5
_PIXELS_IN_ALL = 200_000_000
_EDGES = (160, 512)


def shown_items(runs: Sequence[StoredRun]) -> list[Item]:
    """Every question of any run or, past the limit, an even sample."""
    items = list({identity(item): item for run in runs for item in run.items}.values())
    return items[:: -(-len(items) // MOST_QUESTIONS)]


def questions(
    runs: Sequence[StoredRun], findings: Sequence[Findings], pictures: dict[str, int]
) -> list[dict[str, Any]]:
    """`pictures` numbers the images, and gains those that are new."""
    by_run = [{identity(item): item for item in run.items} for run in runs]
    entries = []
    for item in shown_items(runs):
        own = [items.get(identity(item)) for items in by_run]
        said = {plain_form(_said(one)) for one in own if one}
        entries.append(
            {
                "id": item.id,
                "question": _asked(item),
                "choices": item.choices,
                "answers": [_short(answer) for answer in dict.fromkeys(item.answers)],
                "category": item.category,
                "images": [pictures.setdefault(path, len(pictures)) for path in item.images],
                "truth": json.loads(item.answers[0]) if item.task == "refer" else None,
                "disagree": len(said) > 1,
                "runs": [
                    one and _answer(run, one, f)
                    for run, one, f in zip(runs, own, findings, strict=True)
                ],
            }
        )
    return entries


def thumbnails(paths: Sequence[str]) -> list[dict[str, Any]]:
    """The more images, the smaller each, so that the file stays quick to open."""
    edge = min(max(round((_PIXELS_IN_ALL / max(len(paths), 1)) ** 0.5), _EDGES[0]), _EDGES[1])
    with ThreadPoolExecutor() as threads:
        return list(threads.map(partial(_thumbnail, edge), paths))


def _answer(run: StoredRun, item: Item, findings: Findings) -> dict[str, Any]:
    stored = run.answers.get(item.key, {})
    regions = stored.get("evidence") or _given_regions(item)
    if item.task in _LISTING_TASKS:
        regions = [region for region in regions if (region["score"] or 1) >= _LEAST_BOX_SCORE]
    is_flawless = item.score == (0 if next(iter(run.metrics.values())).lower_is_better else 1)
    return {
        "said": _short(_said(item)),
        "status": item.status,
        "score": item.score,
        "flawless": is_flawless,
        "confidence": item.confidence,
        "why": _short(item.error or stored.get("explanation") or ""),
        "regions": regions[:_MOST_BOXES],
        "steps": [
            [step["name"], step["model"], _short(step["prompt"]), _short(step["reply"].strip())]
            for step in steps_of(run, item)[:_MOST_STEPS]
        ],
        "ranking": findings.rankings.get(item.id),
        "kinds": list(findings.kinds.get(item.id, {}).values()),
    }


def _given_regions(item: Item) -> list[dict[str, Any]]:
    if item.task == "refer" and item.prediction:
        return [{"image": 0, "label": "", "box": item.prediction, "score": None}]
    return []


def _asked(item: Item) -> str:
    is_listing = item.task in _LISTING_TASKS
    return f"Find {item.question.count(', ') + 1} classes" if is_listing else _short(item.question)


def _said(item: Item) -> str:
    if item.prediction is None:
        return ""
    is_listing = item.task in _LISTING_TASKS
    return f"{len(item.prediction)} regions" if is_listing else str(item.prediction)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


def _thumbnail(edge: int, path: str) -> dict[str, Any]:
    try:
        jpeg, (width, height) = small_jpeg(fetch(to_path(path)), edge, quality=60)
    except InputError:
        return {"name": Path(path).name}
    data = base64.b64encode(jpeg).decode()
    return {"name": Path(path).name, "width": width, "height": height, "data": data}
