"""`instruct`: make training rows for each image, and write them as LLaVA's JSON."""

import asyncio
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from sightwise.core.digest import digest
from sightwise.core.errors import InputError
from sightwise.core.lists import split_list
from sightwise.core.places import PathLike, absolute, to_path
from sightwise.core.settings import Options, Settings
from sightwise.core.tasks import blocking
from sightwise.instructing.llava import to_json
from sightwise.instructing.samples import Exchange, Sample
from sightwise.instructing.scenes import Scene, read_scenes
from sightwise.instructing.searches import caption_rows, region_rows
from sightwise.instructing.switching import switching_rows
from sightwise.instructing.writing import WRITTEN, notes_of, write_rows
from sightwise.methods.registry import Method, find_method
from sightwise.models.team import open_team
from sightwise.runs.answerer import Answerer
from sightwise.runs.cluster import Cluster
from sightwise.runs.rows import CHOICE_SEPARATORS, Row, Rows, read_rows
from sightwise.runs.runner import Progress, Summary, run_rows, run_settings
from sightwise.store.database import home
from sightwise.store.files import check_new, replace_file

ANNOTATED = {"captions": caption_rows, "regions": region_rows, "switching": switching_rows}
KINDS = (*WRITTEN, *ANNOTATED, "distil")
SURE = 0.7


@dataclass(frozen=True)
class Instructed:
    output: Path
    rows: int
    images: int
    dropped: int
    """Sentences that the image didn't support or, in distilling, answers that were unsure."""
    failed: int
    cost: float | None
    first_error: str | None


async def instruct_async(
    source: PathLike,
    output: PathLike,
    *,
    kinds: Sequence[str] | str = WRITTEN[:3],
    images: PathLike | None = None,
    questions: Sequence[str] | str = (),
    choices: Sequence[str] | str = (),
    ray: bool | str = False,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Instructed:
    """Make training data from a folder of images, a table of captions or COCO's annotations.

    To `distil`, give what `run` takes. Calling it again continues where it stopped.
    """
    source, path, wanted = to_path(source), to_path(output), _checked(kinds)
    if path.suffix.lower() != ".json":
        raise InputError(f"can't write {path}: end its name with .json")
    if wanted != ["distil"] and (questions or choices):
        raise InputError("-q and --choices go with --kind distil")
    work = home() / "instruct" / digest(str(absolute(path)))[:16]
    is_ours = partial(_was_written, work)
    check_new(path, is_ours)
    settings, samples, dropped, summary = Settings(**options), list[Sample](), 0, None
    answer = partial(_answer, work=work, cluster=Cluster.of(ray, workers), progress=progress)
    if wanted == ["distil"]:
        asked = [questions] if isinstance(questions, str) else questions
        listed = split_list(choices, CHOICE_SEPARATORS)
        rows = await asyncio.to_thread(lambda: list(read_rows(source, asked, listed).rows))
        # `min_confidence` is applied here, so that another one needs no new answers.
        summary, said = await answer(
            rows, find_method(settings.method), replace(settings, min_confidence=None)
        )
        least = SURE if settings.min_confidence is None else settings.min_confidence
        samples = list(_distilled(rows, said, least, _labeller(settings)))
        dropped = len(rows) - len(samples) - summary.failed
    else:
        scenes = await asyncio.to_thread(read_scenes, source, to_path(images) if images else None)
        samples = [row for kind in wanted if kind in ANNOTATED for row in ANNOTATED[kind](scenes)]
        if written := [kind for kind in wanted if kind in WRITTEN]:
            rows, method = [*map(_row_of, scenes)], partial(write_rows, kinds=written)
            summary, said = await answer(rows, method, replace(settings, method="+".join(written)))
            made = [one["prediction"] or {"rows": [], "dropped": 0} for one in said]
            samples += _written(rows, made, _labeller(settings))
            dropped = sum(one["dropped"] for one in made)
    failed, cost, error = (
        (summary.failed, summary.cost, summary.first_error) if summary else (0, 0, None)
    )
    if not samples:
        cause = error or ("nothing was sure enough" if summary else f"{source} has no such labels")
        raise InputError(f"made no rows: {cause}")
    data = to_json(samples, absolute(path).parent)
    check_new(path, is_ours)
    replace_file(work / hashlib.sha256(data).hexdigest(), b"")
    replace_file(path, data)
    seen = {image for sample in samples for image in sample.images}
    return Instructed(path, len(samples), len(seen), dropped, failed, cost, error)


def _checked(kinds: Sequence[str] | str) -> list[str]:
    wanted = list(dict.fromkeys(kind.lower() for kind in split_list(kinds, ",")))
    if not wanted or set(wanted) - set(KINDS):
        raise InputError(f"the kinds of data are: {', '.join(KINDS)}")
    if wanted[1:] and {"distil", "preference"}.intersection(wanted):
        raise InputError("distil and preference each make a file of their own; ask for one alone")
    return wanted


def _was_written(work: Path, data: bytes) -> bool:
    return (work / hashlib.sha256(data).hexdigest()).exists()


async def _answer(
    rows: list[Row],
    method: Method,
    settings: Settings,
    *,
    work: Path,
    cluster: Cluster | None,
    progress: Progress | None,
) -> tuple[Summary, list[dict[str, Any]]]:
    """As a run, for its journal. Other rows or settings are another run."""
    bare = [replace(row, cells={"row": number}) for number, row in enumerate(rows)]
    async with open_team(settings) as team:
        facts = await run_settings(team, settings.method, None)
        table = work / f"{digest(facts, [row.key for row in rows])[:16]}.jsonl"
        answerer = Answerer(method, team)
        summary = await run_rows(Rows(["row"], bare), table, answerer, None, progress, cluster)
    return summary, [*map(json.loads, table.read_bytes().splitlines())]


def _row_of(scene: Scene) -> Row:
    notes = notes_of(scene.captions, scene.regions)
    return Row({}, (scene.image,), notes, (), digest(str(scene.image), notes))


def _written(rows: list[Row], made: list[dict[str, Any]], by: str) -> Iterator[Sample]:
    for row, some in zip(rows, made, strict=True):
        for one in some["rows"]:
            exchanges = tuple(Exchange(*pair) for pair in one["exchanges"])
            yield Sample(row.images, exchanges, rejected=one.get("rejected", ""), labelled_by=by)


def _distilled(
    rows: list[Row], said: list[dict[str, Any]], least: float, by: str
) -> Iterator[Sample]:
    for row, one in zip(rows, said, strict=True):
        if one["status"] == "answered" and not one["error"] and (one["confidence"] or 0) >= least:
            exchange = Exchange(row.question, str(one["prediction"]))
            yield Sample(row.images, (exchange,), row.choices, labelled_by=by)


def _labeller(settings: Settings) -> str:
    names = dict.fromkeys([settings.model, *settings.roles.values()])
    return f"model-labelled: {', '.join(Path(name).name for name in names)}"


instruct = blocking(instruct_async)
