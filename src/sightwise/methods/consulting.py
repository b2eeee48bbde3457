"""Methods know only images. This gives them a file's excerpts, and says where each is from."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from sightwise.core.answer import Answer
from sightwise.core.media import Media
from sightwise.core.question import Question
from sightwise.core.region import Region
from sightwise.media.pictures import picture_at
from sightwise.methods.direct import direct
from sightwise.methods.excerpts import excerpt_of
from sightwise.methods.forms import conclude
from sightwise.models.trace import Trace

_MOST_AT_FULL_DETAIL = 2


@dataclass(frozen=True)
class Reading:
    """What stands for some files in one question."""

    trace: Trace
    """It carries their text."""
    pictures: tuple[Media, ...]
    origins: tuple[Region, ...]
    """For each picture, the file and the place that it is from."""
    evidence: tuple[Region, ...]
    note: str
    answer: Answer | None

    def placed(self, region: Region) -> Region:
        origin = self.origins[region.image]
        return replace(region, image=origin.image, page=origin.page, time=origin.time)


async def read(trace: Trace, media: Sequence[Media], query: str) -> Reading:
    shown: list[tuple[Media, Region]] = []
    evidence: list[Region] = []
    answers: list[Answer] = []
    texts, notes = [], []
    for number, one in enumerate(media):
        if one.kind == "image":
            shown.append((one, Region("", (0, 0, 0, 0), image=number)))
            continue
        excerpt = await excerpt_of(trace.under(one.name), one, query)
        places = [replace(place, image=number) for place in excerpt.places]
        shown += [(picture_at(one, p.page, p.time), p) for p in places if p.area]
        evidence += places
        texts.append(excerpt.text)
        notes.append(f"{one.name}: {excerpt.note}" if media[1:] and excerpt.note else excerpt.note)
        answers += filter(None, [excerpt.answer])
    if chat := trace.chat:  # Images stay in their turns, and excerpts go with the question.
        shown.sort(key=lambda pair: bool(pair[1].area))
        kinds = iter([one.kind for one in media])
        turns = (t._replace(images=[*islice(kinds, t.images)].count("image")) for t in chat.turns)
        trace = replace(trace, chat=replace(chat, turns=tuple(turns)))
    if (
        trace.settings.detail == "auto"
        and sum(bool(p.area) for _, p in shown) > _MOST_AT_FULL_DETAIL
    ):
        trace = replace(trace, team=trace.team.with_settings(replace(trace.settings, detail="low")))
    return Reading(
        replace(trace, context="\n".join(filter(None, texts))),
        tuple(picture for picture, _ in shown),
        tuple(origin for _, origin in shown),
        tuple(evidence),
        " ".join(filter(None, notes)),
        min(answers, key=lambda answer: answer.status != "answered", default=None),
    )


async def consulting(
    method: Callable[[Question, Trace], Awaitable[Answer]], question: Question, trace: Trace
) -> Answer:
    if all(media.kind == "image" for media in question.media):
        return await method(question, trace)
    if await is_omni(trace) and not any(media.document for media in question.media):
        return await conclude(question, trace)
    reading = await read(trace, question.media, question.text)
    if not (answer := reading.answer) or question.choices or question.schema:
        asked = replace(question, media=reading.pictures)
        answer = await (method if reading.pictures else direct)(asked, reading.trace)
    return replace(
        answer,
        evidence=(*reading.evidence, *map(reading.placed, answer.evidence)),
        explanation=" ".join(filter(None, (reading.note, answer.explanation))) or None,
        calibrated=False,  # It was fitted to photos, and knows nothing of a wrongly chosen page.
    )


async def is_omni(trace: Trace) -> bool:
    return (await trace.team.model()).backend.kind == "omni"
