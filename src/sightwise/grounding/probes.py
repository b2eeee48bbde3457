"""Yes/no questions about an image or a part of it, answered as a probability."""

from collections.abc import Sequence

from sightwise.core.english import with_article
from sightwise.core.media import Media
from sightwise.core.region import Region
from sightwise.core.replies import match_option
from sightwise.core.request import YES_NO, YES_OR_NO
from sightwise.media.pictures import crop
from sightwise.models.trace import Trace

_PLAIN_ANSWER = {"yes": 0.9, "no": 0.1}
"""For a model that gives words and no probabilities."""


async def chance_of_yes(
    trace: Trace,
    media: Sequence[Media],
    question: str,
    *,
    region: Region | None = None,
    role: str | None = None,
) -> float:
    """0.5 when the model says neither."""
    view = {"detail": "low"} if region else {}
    seen = [crop(media[region.image], region.box)] if region else media
    reply = await trace.ask(
        "look closer" if region else "look",
        seen,
        question,
        role=role,
        instruction=YES_OR_NO,
        options=YES_NO,
        **view,
    )
    if sum(reply.option_probabilities) > 0:
        return reply.option_probabilities[0] / sum(reply.option_probabilities)
    said = match_option(reply.text, YES_NO)
    return _PLAIN_ANSWER[said.label] if said else 0.5


async def chance_of_presence(
    trace: Trace, image: Media, noun: str, *, role: str | None = None
) -> float:
    """One wording for every caller, so that they share the reply."""
    question = f"Is there {with_article(noun)} in the image?"
    return await chance_of_yes(trace, [image], question, role=role)
