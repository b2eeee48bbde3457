"""The default method: the cheapest look first, and more evidence only while it is unsure."""

import asyncio
import math
from dataclasses import replace
from functools import partial

from sightwise.core.answer import Answer
from sightwise.core.errors import ModelError
from sightwise.core.forms import is_english
from sightwise.core.notes import note_once
from sightwise.core.profile import Profile
from sightwise.core.question import Question
from sightwise.media.pictures import is_graphic
from sightwise.methods.direct import direct
from sightwise.methods.evidence import gather
from sightwise.methods.forms import conclude
from sightwise.methods.looking import Detail, calibrated, is_rated, look
from sightwise.methods.profile_files import fitted_for
from sightwise.methods.resolve import short_form
from sightwise.models.trace import Trace
from sightwise.scoring.answers import plain_form

HELPER_ROLES = {"validator": ("validator",), "detector": ("detector", "finder")}

_NEEDS_NO_HELP = 0.9
_UNHEARD_OF = math.log(0.0011)
_LONGEST_HELPED_QUESTION = 300
_LONGEST_SHORT_ANSWER = 6


async def auto(
    question: Question, trace: Trace, *, validator: bool = True, detector: bool = True
) -> Answer:
    """Glance, and when unsure weigh a second model, detectors and a closer look."""
    settings = trace.settings
    if settings.raw or settings.thinking or not is_rated(question):
        return await direct(question, trace)
    if profile := await fitted_for(trace):
        wanted = [role for role, on in (("validator", validator), ("detector", detector)) if on]
        return await look(
            question, trace, profile, partial(_weigh, question, trace, profile, wanted)
        )
    # No helper may overrule a model that it was never measured against.
    answer = await direct(question, trace)
    if (
        question.brief
        and not question.choices
        and len(str(answer.value).split()) > _LONGEST_SHORT_ANSWER
    ):
        shortened = await short_form(question, trace, answer.value, few_shot=False)
        return shortened if shortened.status == "answered" else answer
    return answer


async def can_be_helped(question: Question) -> bool:
    """The helpers know photos and plain English, and are no judges of someone else's choices."""
    is_plain = is_english(question.text) and len(question.text) <= _LONGEST_HELPED_QUESTION
    return (
        is_plain
        and not question.choices
        and not await asyncio.to_thread(is_graphic, *question.media)
    )


async def _weigh(
    question: Question, trace: Trace, profile: Profile, wanted: list[str], detail: Detail
) -> Answer:
    said = await conclude(question, trace, detail=detail)
    reply, own = trace.steps[-1].reply, await calibrated(said, question, profile, detail)
    is_sure = own.calibrated and (own.confidence or 0) >= _NEEDS_NO_HELP
    # The helpers don't see earlier turns or a file's text, so they'd answer another question.
    roles = {turn.role for turn in trace.chat.turns} if trace.chat else set()
    is_follow_up = bool(roles - {"system"} or trace.context)
    if (
        own.status != "answered"
        or own.error
        or is_sure
        or is_follow_up
        or not await can_be_helped(question)
    ):
        return own
    helpers = [
        helper
        for helper in wanted
        if all(trace.team.name(role) == profile.helpers.get(role) for role in HELPER_ROLES[helper])
    ]
    try:
        ballot = await gather(question, trace.under("more evidence"), said, reply, helpers)
    except ModelError as error:
        note_once(f"auto answers with the model alone: {error}")
        return own
    # System text may have asked for a language or a form that the validator has never met.
    second = ballot.candidates[plain_form(own.value)].get("validator", 0)
    if ballot.kind not in profile.weights or (roles and ballot.is_open and second < _UNHEARD_OF):
        return own
    text, chance = max(
        ballot.chances(profile.weights[ballot.kind]).items(), key=lambda pair: pair[1]
    )
    answer = replace(own, confidence=chance, calibrated=True)
    if text == plain_form(own.value) or text == "yes" or text.isdigit() or ballot.is_open:
        answer = replace(answer, evidence=tuple(ballot.evidence))
    if text == plain_form(own.value):
        return answer
    value = text.capitalize() if own.value[0].isupper() else text
    return replace(answer, value=value, explanation=f'The model alone says "{own.value}".')
