"""`--detail auto`: one tile first, and all of them where the image or the question needs them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Literal

from sightwise.core.answer import Answer
from sightwise.core.forms import asked_to_count, asks_to_read, wants_yes_or_no
from sightwise.core.odds import logit
from sightwise.core.profile import Profile
from sightwise.core.question import Question
from sightwise.core.request import LOW_DETAIL_EDGE
from sightwise.media.pictures import is_graphic, size_of
from sightwise.methods.ballots import Ballot
from sightwise.methods.forms import MOST_LETTERED, conclude, is_brief
from sightwise.models.trace import Trace

Plan = Literal["full", "low", "low, then full if unsure"]
Detail = Literal["low", "full"]

SURE_ENOUGH = 0.6

_LARGE_EDGE = 2 * LOW_DETAIL_EDGE


def is_rated(question: Question) -> bool:
    """Whether it is about one image, and its answer short enough to have a confidence."""
    if question.schema or len(question.media) != 1:
        return False
    if question.choices:
        return len(question.choices) <= MOST_LETTERED
    return is_brief(question) or (question.brief is None and wants_yes_or_no(question.text))


async def plan_for(question: Question) -> Plan:
    """One tile holds nearly all of a small photo's pixels, so more help there only with reading."""
    (image,) = question.media
    if await asyncio.to_thread(is_graphic, image):
        return "full"
    is_large, reads = max(size_of(image)) >= _LARGE_EDGE, asks_to_read(question.text)
    if is_large and reads:
        return "full"
    reads = reads and not wants_yes_or_no(question.text)
    # Nothing else can help with choices, and there one tile loses a few points.
    return "low, then full if unsure" if is_large or reads or question.choices else "low"


async def look(
    question: Question,
    trace: Trace,
    profile: Profile,
    first_look: Callable[[Detail], Awaitable[Answer]],
) -> Answer:
    """`first_look` may bring more evidence. A second look is the model's alone."""
    if (detail := trace.settings.detail) != "auto":
        return await first_look(detail)
    if (plan := await plan_for(question)) == "full":
        return await alone(question, trace, profile, "full")
    glance = await first_look("low")
    if plan == "low" or (glance.confidence or 0) >= SURE_ENOUGH:
        return glance
    closer = await alone(question, trace.under("closer look"), profile, "full")
    return closer if (closer.confidence or 0) >= (glance.confidence or 0) else glance


async def alone(question: Question, trace: Trace, profile: Profile, detail: Detail) -> Answer:
    answer = await conclude(question, trace, detail=detail)
    return await calibrated(answer, question, profile, detail)


async def calibrated(
    answer: Answer, question: Question, profile: Profile, detail: Detail
) -> Answer:
    ballot = await own_ballot(answer, question, detail)
    if not ballot or ballot.kind not in profile.weights:
        return answer
    (chance,) = ballot.chances(profile.weights[ballot.kind]).values()
    return replace(answer, confidence=chance, calibrated=True)


async def own_ballot(answer: Answer, question: Question, detail: Detail) -> Ballot | None:
    """The model's answer as the only candidate. How far to trust it depends on what it saw."""
    if answer.confidence is None:
        return None
    sure, (image,) = logit(answer.confidence), question.media
    graphic = await asyncio.to_thread(is_graphic, image)
    is_large = max(size_of(image)) >= _LARGE_EDGE
    features = {"bias": 1, "model": sure, "count": bool(asked_to_count(question.text))}
    if detail == "full" and (graphic or is_large):
        features |= {"detailed": 1, "model if detailed": sure, "large": is_large}
    elif graphic or is_large:
        features |= {"shrunk": 1}
    form = (
        "choice" if question.choices else "yes or no" if answer.value in ("yes", "no") else "open"
    )
    return Ballot(f"own {form}", {answer.value: features})
