"""`make_probes`: a POPE table for a folder, from its annotations or from a detector."""

import os
from pathlib import Path
from typing import Unpack

from sightwise.core.answer import Answer
from sightwise.core.errors import InputError, one_line
from sightwise.core.places import PathLike
from sightwise.core.question import Question
from sightwise.core.settings import Options, Settings
from sightwise.core.tasks import blocking
from sightwise.datasets import coco
from sightwise.datasets.files import Data, read_json
from sightwise.datasets.probes import COLUMNS, WORDINGS, build_probes
from sightwise.grounding.locating import SURE, detections
from sightwise.models.team import open_team
from sightwise.models.trace import Trace
from sightwise.runs.answerer import Answerer
from sightwise.runs.rows import Row, read_rows
from sightwise.runs.runner import Progress
from sightwise.runs.scheduling import answer_rows
from sightwise.store.files import check_new, write_new
from sightwise.tables.writing import output_format, table_bytes

Objects = dict[Path, set[str]]


async def make_probes_async(
    folder: PathLike,
    output: PathLike,
    *,
    annotations: PathLike | None = None,
    per_image: int = 3,
    wordings: int = len(WORDINGS),
    seed: int = 0,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> int:
    """Write random, popular and adversarial probes, and return how many.

    `annotations` is a file in COCO's instances format. Without one, the table is model-labelled.
    """
    images, path = Path(folder), Path(output)
    suffix = output_format(path)
    check_new(path)
    if not images.is_dir():
        raise InputError(f"{images} is not a folder")
    if per_image < 1 or not 1 <= wordings <= len(WORDINGS):
        raise InputError(f"take 1 object or more per image, and 1 to {len(WORDINGS)} wordings")
    if annotations:
        objects, labels = _annotated(images, Path(annotations)), Path(annotations).name
    else:
        objects, detector = await _detected(images, Settings(**options), progress)
        labels = f"model-labelled by {detector}"
    base = path.resolve().parent
    named = {Path(os.path.relpath(image, base)).as_posix(): held for image, held in objects.items()}
    records = [one | {"labels": labels} for one in build_probes(named, per_image, wordings, seed)]
    if not records:
        raise InputError(f"found no image in {images} that has one object and lacks another")
    write_new(path, table_bytes(suffix, [*COLUMNS, "labels"], records))
    return len(records)


def _annotated(folder: Path, path: Path) -> Objects:
    document = read_json(path)
    try:
        names, found = coco.class_names(document), coco.by_image(document, Data(folder))
        return {
            one.path: {names[note["category_id"]] for note in one.annotations}
            for one in found
            if one.path.exists()
        }
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} isn't in COCO's instances format ({one_line(error)})") from None


async def _detected(
    folder: Path, settings: Settings, progress: Progress | None
) -> tuple[Objects, str]:
    rows, objects = list(read_rows(folder, ["What is there?"], ()).rows), Objects()

    async def detect(question: Question, trace: Trace) -> Answer:
        seen = await detections(trace, question.media[0])
        return Answer("answered", {region.label for region in seen if (region.score or 0) >= SURE})

    def finish_row(row: Row, _: str, answer: Answer) -> None:
        if answer.status != "answered":
            raise InputError(f"{answer.error}; mend or remove it")
        objects[row.images[0].resolve()] = answer.value
        if progress:
            progress(len(objects), len(rows))

    async with open_team(settings) as team:
        detector = await team.model("detector")
        if detector.backend.kind != "detector":
            raise InputError(f"{detector.name} has no classes of its own; pick another detector")
        await answer_rows(rows, {"": Answerer(detect, team)}, None, finish_row)
    return dict(sorted(objects.items())), detector.name


make_probes = blocking(make_probes_async)
