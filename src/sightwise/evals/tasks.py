"""Methods for the examples that ask for a description or for regions, and not for an answer."""

from functools import partial

from sightwise.core.answer import Answer
from sightwise.core.errors import InputError
from sightwise.core.question import Question
from sightwise.core.tasks import together
from sightwise.datasets.benchmark import ANSWER_TASKS, Example
from sightwise.grounding.locating import detections, has_location_tokens, locate, search
from sightwise.grounding.outlines import outlined
from sightwise.grounding.phrases import parse_phrase
from sightwise.methods.auto import auto
from sightwise.methods.describe import describe
from sightwise.methods.direct import direct
from sightwise.methods.registry import METHODS, Method, find_method
from sightwise.models.trace import Trace

OUTLINE_POINTS = 24
REGION_TASKS = ("refer", "detect", "outline")


def method_for(example: Example, name: str) -> Method:
    """A user's method takes any task; for regions, its evidence is its prediction."""
    method = find_method(name)
    if example.task in ANSWER_TASKS or method.func not in METHODS.built_in.values():
        return method
    if method.func not in (auto, direct):
        raise InputError(
            f"{name} answers questions; use auto, direct or your own method, for this task"
        )
    if example.task == "describe":
        return partial(describe, words=example.words, check=method.func is auto)
    return (
        _refer if example.task == "refer" else partial(_detect, outline=example.task == "outline")
    )


async def _refer(question: Question, trace: Trace) -> Answer:
    if parse_phrase(question.text).noun and (
        found := await locate(trace, question.media, question.text)
    ):
        return Answer("answered", found[0].label, evidence=(found[0],))
    return Answer("abstained", error="found nothing that fits the phrase")


async def _detect(question: Question, trace: Trace, *, outline: bool) -> Answer:
    """AP ranks by score, so a detector's unsure boxes are kept too."""
    (image,), wanted = question.media, question.text.split(", ")
    if await has_location_tokens(trace):
        regions = await search(trace, image, wanted)
    else:
        known = (await trace.team.model("detector")).backend.labels
        regions = [region for region in await detections(trace, image) if region.label in wanted]
        others = await together(locate(trace, [image], n) for n in wanted if n not in known)
        regions += [region for some in others for region in some]
    if outline:
        regions = await together(outlined(trace, image, r, OUTLINE_POINTS) for r in regions)
    return Answer("answered", f"{len(regions)} regions", evidence=tuple(regions))
