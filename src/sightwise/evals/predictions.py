"""`score`: predictions made elsewhere, in a benchmark's own format or as a table."""

import asyncio
import json
import math
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any, Unpack, cast

from sightwise.core.answer import STATUSES
from sightwise.core.bulk import in_bulk
from sightwise.core.digest import digest
from sightwise.core.errors import InputError
from sightwise.core.lists import split_list
from sightwise.core.notes import note
from sightwise.core.places import PathLike, to_path
from sightwise.core.settings import Options, Settings
from sightwise.core.tasks import blocking
from sightwise.datasets.benchmark import Example
from sightwise.datasets.files import read_json
from sightwise.evals.finishing import Outcome, finish, uses_judge
from sightwise.evals.loading import Dataset, id_text, load
from sightwise.evals.stored import Result, open_journal, run_id
from sightwise.evals.tasks import REGION_TASKS
from sightwise.models.team import open_team
from sightwise.runs.rows import IMAGE_SEPARATORS
from sightwise.tables.frames import Frame, is_frame, scan_frame
from sightwise.tables.reading import Record, read_table

_ID_KEYS = ("id", "question_id", "questionid", "image_id")
_VALUE_KEYS = ("answer", "text", "caption")

Problems = dict[str, list[str]]


async def score_async(
    benchmark: PathLike | Frame,
    predictions: PathLike | Frame,
    *,
    data: PathLike | None = None,
    split: str | None = None,
    limit: int | None = None,
    seed: int = 0,
    partial: bool = False,
    judge: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Score a file of predictions, and store it as a run.

    A question without one scores 0 or, with `partial`, is left out. `problems` lists the ids that
    are missing, extra or repeated; of repeated ones, the last counts.
    """
    settings = Settings(**options)
    path = Path("table") if is_frame(predictions) else to_path(cast(PathLike, predictions))
    dataset = await asyncio.to_thread(load, benchmark, data, split, limit, seed)
    judge = uses_judge(dataset, settings, judge)
    if is_frame(predictions):
        records = list(scan_frame(predictions, ()).records)
    else:
        records = _records(dataset, path)
    found, problems = _match(dataset, records, path)
    if partial:
        dataset = replace(dataset, examples=[e for e in dataset.examples if e.id in found])
    # COCO's results can't tell an image with no boxes from one that was skipped.
    is_sparse = dataset.benchmark.submission.shape == "detections"
    absent = Outcome([]) if is_sparse else Outcome(None, "failed", error="no prediction is given")
    outcomes = [found.get(example.id, absent) for example in dataset.examples]
    ids = [example.id for example in dataset.examples]
    id = run_id(dataset.name, path.stem, digest(dataset.origin, dataset.split, ids, outcomes))
    async with open_team(settings) as team:
        with closing(open_journal(id)) as journal:
            return await finish(
                journal,
                dataset,
                outcomes,
                team,
                judge=judge,
                protocol={"prompt": "unknown", "detail": "unknown", "parser": "As in the file."},
                record={"predictions": str(path.resolve())},
                run=id,
                method=path.name,
                model="unknown",
                problems=problems,
            )


def _records(dataset: Dataset, path: Path) -> list[Record]:
    form = dataset.benchmark.submission
    if path.suffix.lower() not in (".json", ".jsonl"):
        try:
            table = read_table(path, ("prediction",))
        except InputError as error:
            try:
                table = read_table(path, (form.id_key.lower(), form.value_key))
            except InputError:
                raise error from None
        return table.records
    try:
        records = form.records(read_json(path))
    except (TypeError, KeyError, AttributeError):
        records = []
    if not records or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} holds no records with {form.id_key} and {form.value_key}")
    return records


@in_bulk()
def _match(
    dataset: Dataset, records: list[Record], path: Path
) -> tuple[dict[str, Outcome], Problems]:
    form, examples = dataset.benchmark.submission, {e.id: e for e in dataset.examples}
    names = {key.strip().lower(): key for key in set().union(*records)}
    value = next(
        (names[k] for k in ("prediction", form.value_key, *_VALUE_KEYS) if k in names), None
    )
    if value is None:
        raise InputError(f"{path} has no field named prediction or {form.value_key}")
    found: dict[str, Outcome] = {}
    problems: Problems = {"missing": [], "extra": [], "repeated": []}
    for id, record in zip(_ids(dataset, records, names, path), records, strict=True):
        if id in examples:
            problems["repeated"] += [id] * (id in found)
            found[id] = _outcome(examples[id], record.get(value), record, names, dataset)
        elif id not in dataset.unsampled:
            problems["extra"].append(id)
    if not found:
        hint = "; check --split" if dataset.benchmark.splits[1:] else ""
        theirs, ours = [*problems["extra"], ""][0], dataset.examples[0].id
        raise InputError(
            f"no id in {path}, such as {theirs!r}, is a question's, such as {ours!r}{hint}"
        )
    problems["missing"] = [id for id in examples if id not in found]
    if odd := [o.confidence for o in found.values() if not 0 <= (o.confidence or 0) <= 1]:
        # On another scale, the few that happen to lie in range would give a false calibration.
        note(f"the confidences in {path} are left out: {odd[0]:g} isn't from 0 to 1, or 0% to 100%")
        found = {id: outcome._replace(confidence=None) for id, outcome in found.items()}
    return found, {kind: ids for kind, ids in problems.items() if ids}


def _ids(dataset: Dataset, records: list[Record], names: dict[str, str], path: Path) -> list[str]:
    """From an id field or else the image and question. POPE's own format has only their order."""
    keys = (dataset.benchmark.submission.id_key.lower(), *_ID_KEYS)
    if key := next((names[key] for key in keys if key in names), None):
        return [id_text(record.get(key)) for record in records]
    if not (asked := names.get("question")):
        raise InputError(f"{path} needs a field named {keys[0]}, or image and question")
    if (image := names.get("image")) is None:
        questions = [_text(record.get(asked)).strip() for record in records]
        if questions != [example.question.strip() for example in dataset.examples]:
            raise InputError(
                f"{path} has no ids, so it must hold just the data's questions, in order"
            )
        return [example.id for example in dataset.examples]
    waiting = defaultdict(list)
    for example in dataset.examples:
        waiting[_place(example.images, example.question, example)].append(example.id)
    ids = []
    for number, record in enumerate(records, 1):
        cell, text = record.get(image), _text(record.get(asked))
        readings = (split_list(cell, marks) for marks in ("", IMAGE_SEPARATORS))
        places = (_place(images, text, dataset.examples[0]) for images in readings)
        queue = next((waiting[place] for place in places if place in waiting), [f"row {number}"])
        ids.append(queue.pop(0) if queue[1:] else queue[0])
    return ids


def _place(images: Any, question: str, like: Example) -> tuple[str, ...]:
    text = "" if like.task == "describe" else " ".join(question.split())
    return (*(PureWindowsPath(image).name for image in images), text)


def _outcome(
    example: Example, value: Any, record: Record, names: dict[str, str], dataset: Dataset
) -> Outcome:
    status, confidence, error = (
        record.get(names.get(k, "")) for k in ("status", "confidence", "error")
    )
    if (status := str(status).strip().lower()) in STATUSES[1:]:
        return Outcome(None, status, error=_text(error) or None)
    if value is None:
        return Outcome(None, "abstained")
    try:
        if example.task in REGION_TASKS:
            value = json.loads(value) if isinstance(value, str) and value else value or None
        elif dataset.benchmark.submission.shape == "results" and type(value) is int:
            value = example.choices[value] if 0 <= value < len(example.choices) else None
        else:
            value = _text(value[0] if isinstance(value, list) and value else value)
    except ValueError:
        raise InputError(
            f"the prediction for {example.id} isn't JSON, as regions must be"
        ) from None
    return Outcome(value, "abstained" if value is None else "answered", _chance(confidence))


def _chance(cell: object) -> float | None:
    """A cell such as NA gives the row no confidence."""
    if cell is None:
        return None
    number, percent, _ = _text(cell).replace(",", ".").partition("%")
    try:
        chance = float(number) / (100 if percent else 1)
    except ValueError:
        return None
    return None if math.isnan(chance) else chance


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)


score = blocking(score_async)
