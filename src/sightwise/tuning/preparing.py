"""From the user's files and options to a checked course."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

from sightwise.core.digest import digest
from sightwise.core.errors import InputError, ModelError
from sightwise.core.places import PathLike
from sightwise.core.question import Question
from sightwise.core.settings import DEFAULT_MODEL, Detail, Precision
from sightwise.core.tasks import blocking
from sightwise.engine.checkpoints import base_name
from sightwise.engine.kinds import read_kind
from sightwise.grounding.frames import Frame, frame_of
from sightwise.instructing.samples import Sample
from sightwise.media.loading import load_media
from sightwise.methods.looking import plan_for
from sightwise.models.api.providers import split_name
from sightwise.models.weights import find_weights
from sightwise.tuning import data
from sightwise.tuning.boxes import has_boxes, in_frame
from sightwise.tuning.course import Course
from sightwise.tuning.plan import AUDIO_ENCODER, VIDEO_ENCODER, Boxes, Plan

_ROWS_SURVEYED = 25
_DIFFUSED = ("image", "sound", "video")


@dataclass(frozen=True)
class Materials:
    """The models and the data, beside the main file."""

    model: PathLike = DEFAULT_MODEL
    encoder: PathLike | None = None
    image_size: int | None = None
    align: PathLike | None = None
    images: PathLike | None = None
    boxes: Boxes = "auto"
    held_out: float | PathLike = 0.2
    detail: Detail = "auto"
    precision: Precision = "auto"
    audio_encoder: PathLike = AUDIO_ENCODER
    video_encoder: PathLike = VIDEO_ENCODER
    decoders: Mapping[str, PathLike] = field(default_factory=dict)


def prepare(source: Path, given: Materials, plan: Plan) -> tuple[Course, dict[str, Any]]:
    """Also gives all that changes the result, to tell one training from another."""
    name = os.fspath(given.model)
    _check_options(name, given, plan)
    taught, held_out, aligning = (
        _read(path, given, plan) if isinstance(path, str | os.PathLike) else []
        for path in (source, given.held_out, given.align)
    )
    digests, recordings = data.identify([*taught, *held_out, *aligning])
    if isinstance(given.held_out, int | float):
        taught, held_out = data.split(taught, digests, given.held_out, plan.seed)
    taught, aligning = (data.apart_from(side, held_out, digests) for side in (taught, aligning))
    if given.encoder and not given.align and plan.train != "projector":
        aligning = [sample for sample in taught if not sample.search]
    encoders = {"audio": given.audio_encoder, "video": given.video_encoder}
    needed = {"model": name, "encoder": given.encoder} | {
        k: encoders[k] for k in recordings.values()
    }
    weights = {role: find_weights(model) for role, model in needed.items() if model}
    folders = {role: found.folder for role, found in weights.items()}
    model, encoder = folders.pop("model"), folders.pop("encoder", None)
    has_frame = given.boxes != "none" and any(map(has_boxes, [*taught, *held_out, *aligning]))
    frame = frame_of("" if encoder else read_kind(model)[1]) if has_frame else None
    course = Course(
        plan=plan,
        name=base_name(model) or _portable(name),
        model=model,
        detail=_detail(taught, given.detail, frame),
        precision=given.precision,
        sides=(taught, held_out, aligning),
        digests=digests,
        frame=frame,
        encoder=encoder,
        image_size=given.image_size,
        recordings=recordings,
        encoders=folders,
        decoders={modality: _portable(one) for modality, one in given.decoders.items()},
    )
    _check_mix(course)
    settings = vars(plan) | {role: found.revision for role, found in weights.items()}
    settings |= {"decoders": course.decoders, "image_size": given.image_size, "boxes": given.boxes}
    settings |= {"detail": course.detail, "precision": given.precision, "held_out": len(held_out)}
    return _reframed(course, source, given.boxes), settings | {"rows": _digest_of(course)}


def _read(path: PathLike, given: Materials, plan: Plan) -> list[Sample]:
    samples = data.read(Path(path), Path(given.images) if given.images else None)
    for sample in samples if plan.dpo else ():
        if not sample.rejected:
            raise InputError(f"{sample.place}: --dpo needs a rejected answer in each row")
    return samples


def _check_options(name: str, given: Materials, plan: Plan) -> None:
    if split_name(name):
        raise ModelError(f"{name} is behind an API; tune takes a Hugging Face id or a folder")
    if given.boxes not in get_args(Boxes):
        raise InputError(f"boxes is {given.boxes!r}; use one of {', '.join(get_args(Boxes))}")
    if set(given.decoders) - set(_DIFFUSED) or not all(given.decoders.values()):
        raise InputError(f"write --decoder as MODALITY=MODEL, for one of: {', '.join(_DIFFUSED)}")
    if given.image_size and not given.encoder:
        raise InputError("--image-size goes with --encoder")
    is_twice = given.align and plan.train == "projector"
    if (given.align or given.encoder) and (plan.dpo or plan.train == "qlora" or is_twice):
        raise InputError("after the projector's stage comes --train lora or full, without --dpo")


def _check_mix(course: Course) -> None:
    plan = course.plan
    if course.is_omni and (course.locates or course.aligning or plan.dpo or plan.train != "lora"):
        raise InputError("recordings and signals train on their own, with --train lora")
    if course.locates and (plan.dpo or plan.train == "projector"):
        raise InputError("regions train with --train lora, qlora or full, and without --dpo")
    for modality in course.decoders:
        if len(course.signalled(modality)) < 2:
            raise InputError(f"a decoder for {modality} needs rows whose answers have that signal")


def _portable(model: PathLike) -> str:
    """A name that still holds in another working folder."""
    folder = Path(model).expanduser()
    return str(folder.resolve()) if folder.is_dir() else os.fspath(model)


def _digest_of(course: Course) -> str:
    rows = [
        (
            s.turns,
            s.choices,
            s.rejected,
            [*map(astuple, s.found)],
            [*map(course.digests.get, s.images)],
        )
        for s in course.samples
    ]
    return digest(rows)[:16]


def _reframed(course: Course, source: Path, boxes: Boxes) -> Course:
    if not course.frame:
        return course
    if boxes == "auto":
        boxes = "fractions" if data.is_llava(source) else "pixels"
    taught, held_out, aligning = (in_frame(side, boxes, course.frame) for side in course.sides)
    course = replace(course, sides=(taught, held_out, aligning))
    return replace(course, digests=data.identify(course.samples)[0])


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
            question = Question((load_media(sample.images[0]),), sample.exchanges[0].question)
            return not question.media[0].recording and await plan_for(question) == "full"

    async def survey() -> list[bool]:
        some = [sample for sample in samples if sample.images]
        return await asyncio.gather(*map(needs_all, some[:: len(some) // _ROWS_SURVEYED + 1]))

    votes = blocking(survey)()
    return "full" if 2 * sum(votes) > len(votes) else "low"
