"""`tune`: check the rows, train on most of the images, and compare on the rest."""

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, Literal, get_args

from sightwise.core.digest import digest
from sightwise.core.errors import InputError, ModelError
from sightwise.core.extras import require
from sightwise.core.question import Question
from sightwise.core.settings import DEFAULT_MODEL, Detail, Precision, Settings
from sightwise.core.tasks import blocking
from sightwise.engine.checkpoints import base_name, read_card
from sightwise.engine.imports import import_peft
from sightwise.engine.kinds import read_kind
from sightwise.evals.loading import PathLike
from sightwise.grounding.frames import Frame, frame_of
from sightwise.instructing.samples import Sample
from sightwise.media.loading import load_image
from sightwise.methods.looking import plan_for
from sightwise.models.api.providers import split_name
from sightwise.models.weights import find_weights
from sightwise.tuning import data
from sightwise.tuning.boxes import has_boxes, in_frame
from sightwise.tuning.comparing import before_and_after
from sightwise.tuning.course import Course
from sightwise.tuning.output import Output
from sightwise.tuning.plan import Boxes, Plan, Report
from sightwise.tuning.results import Change, Tuned

_ROWS_SURVEYED = 25


def tune(
    source: PathLike,
    output: PathLike,
    *,
    model: PathLike = DEFAULT_MODEL,
    encoder: PathLike | None = None,
    image_size: int | None = None,
    align: PathLike | None = None,
    images: PathLike | None = None,
    boxes: Boxes = "auto",
    held_out: float | PathLike = 0.2,
    detail: Detail = "auto",
    precision: Precision = "auto",
    progress: Report | None = None,
    **training: Any,
) -> Tuned:
    """Train `model` on a labelled table or on LLaVA's JSON, into the folder `output`.

    `training` takes the fields of `Plan`. With `encoder`, the model is a language model, and the
    two are joined first. Calling it again continues from the last checkpoint.
    """
    start, plan = time.perf_counter(), Plan(**training)
    settings, report = Settings(detail=detail, precision=precision), progress or (lambda *_: None)
    source, folder, name = Path(source), Path(output), os.fspath(model)
    require("tune", "accelerate", "peft", "trl")
    require("qlora", *["bitsandbytes"] * (plan.train == "qlora"))
    if split_name(name):
        raise ModelError(f"{name} is behind an API; tune takes a Hugging Face id or a folder")
    if boxes not in get_args(Boxes):
        raise InputError(f"boxes is {boxes!r}; use one of {', '.join(get_args(Boxes))}")
    files = {"source": source, "align": align, "held_out": held_out}
    paths = {key: Path(p) for key, p in files.items() if isinstance(p, str | os.PathLike)}
    rows = {key: data.read(p, Path(images) if images else None) for key, p in paths.items()}
    _check_rows(rows, plan, has_first_stage=bool(align or encoder))
    digests = data.digests_of([sample for some in rows.values() for sample in some])
    weights, parts = find_weights(name), find_weights(encoder) if encoder else None
    frame = frame_of("" if parts else read_kind(weights.folder)[1])
    has_frame = boxes != "none" and any(has_boxes(s) for some in rows.values() for s in some)
    if isinstance(held_out, int | float):
        rows["source"], rows["held_out"] = data.split(rows["source"], digests, held_out, plan.seed)
    for key in rows.keys() - {"held_out"}:
        rows[key] = data.apart_from(rows[key], rows["held_out"], digests)
    if parts and not align and plan.train != "projector":
        rows["align"] = [sample for sample in rows["source"] if not sample.search]
    course = Course(
        plan,
        base_name(weights.folder) or (str(weights.folder) if Path(name).is_dir() else name),
        weights.folder,
        _detail(rows["source"], detail, frame if has_frame else None),
        precision,
        rows["source"],
        rows["held_out"],
        digests,
        parts.folder if parts else None,
        image_size,
        rows.get("align", []),
    )
    taught = [
        (s.exchanges, s.choices, s.rejected, [*map(astuple, s.found)]) for s in course.samples
    ]
    seen = [[digests[path] for path in sample.images] for sample in course.samples]
    destination = Output(
        folder,
        vars(plan)
        | {"model": weights.revision, "encoder": parts and parts.revision}
        | {"image_size": image_size, "detail": course.detail, "precision": precision}
        | {"boxes": boxes, "held_out": len(course.held_out), "rows": digest(taught, seen)[:16]},
    )
    if has_frame:
        given: Boxes = (
            ("fractions" if data.is_llava(source) else "pixels") if boxes == "auto" else boxes
        )
        course = _reframed(course, given, frame)

    import_peft()
    from sightwise.tuning.training import JOINED, Training, devices

    trainer, processes = Training(course), devices()
    is_main, results = processes.is_main_process, []
    with destination.claimed() if is_main else nullcontext():
        processes.wait_for_everyone()
        if not read_card(folder):
            trainer.run(destination, report if is_main else lambda *_: None)
        processes.wait_for_everyone()
        seconds, card = time.perf_counter() - start, read_card(folder)
        if is_main:
            results = blocking(before_and_after)(
                course.held_out,
                source,
                (str(destination.work / JOINED) if parts else name, str(folder)),
                frame if has_frame else None,
                replace(settings, detail=course.detail),
                lambda done, total: report(done, total, "rows", ""),
            )
    changes = [Change(**one) for one in card["changes"]]
    counts = len(course.taught), len(course.held_out)
    return Tuned(folder, *counts, card["losses"], seconds, changes, results)


def _check_rows(rows: dict[str, list[Sample]], plan: Plan, *, has_first_stage: bool) -> None:
    is_alone = "align" in rows and plan.train == "projector"
    if has_first_stage and (plan.dpo or plan.train == "qlora" or is_alone):
        raise InputError(
            "after --align or --encoder's first stage comes plain --train lora or full"
        )
    for sample in (sample for some in rows.values() for sample in some):
        if plan.dpo and (sample.search or not sample.rejected):
            raise InputError(f"{sample.place}: --dpo needs a rejected answer in each row")


def _reframed(course: Course, given: Boxes, frame: Frame) -> Course:
    sides = (course.taught, course.held_out, course.aligning)
    taught, held_out, aligning = (in_frame(side, given, frame) for side in sides)
    course = replace(course, taught=taught, held_out=held_out, aligning=aligning)
    return replace(course, digests=data.digests_of(course.samples))


def _detail(
    samples: Sequence[Sample], asked: Detail, frame: Frame | None
) -> Literal["low", "full"]:
    """One tile, unless most rows are of the kind that `ask` would look at in full."""
    if any(sample.search for sample in samples):
        return "low"
    if frame and not frame.scale:  # Its boxes are in pixels of the image as it is shown.
        return "full"
    if asked != "auto":
        return asked

    async def needs_all(sample: Sample) -> bool:
        with data.naming(sample):
            question = Question((load_image(sample.images[0]),), sample.exchanges[0].question)
            return await plan_for(question) == "full"

    async def survey() -> list[bool]:
        some = [sample for sample in samples if sample.images]
        return await asyncio.gather(*map(needs_all, some[:: len(some) // _ROWS_SURVEYED + 1]))

    votes = blocking(survey)()
    return "full" if 2 * sum(votes) > len(votes) else "low"
