"""Find what a phrase names."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace

from sightwise.core.classes import match_class
from sightwise.core.english import with_article
from sightwise.core.errors import InputError
from sightwise.core.layout import EXTREMES, distinct, related
from sightwise.core.media import Media
from sightwise.core.region import Region
from sightwise.core.searches import MOST_NAMES
from sightwise.core.tasks import together
from sightwise.engine.checkpoints import LOCATOR
from sightwise.grounding.frames import frame_of
from sightwise.grounding.phrases import Phrase, parse_phrase
from sightwise.grounding.probes import chance_of_presence, chance_of_yes
from sightwise.media.pictures import resized, size_of
from sightwise.models.trace import SETTING_FREE, Trace

SURE = 0.7
"""The least score of a detection that is reported."""

_LIKELY = 0.5
_SAME_BOX = 0.6
_SAME_FINDING = 0.3
_SURE_FINDING = 0.1
_SHARE_OF_BEST = 0.4


async def locate(trace: Trace, media: Sequence[Media], text: str) -> list[Region]:
    """The regions in all of the images, best first within each."""
    phrase = parse_phrase(text)
    if not phrase.noun:
        raise InputError(f"{text!r} names nothing to look for")
    if await has_location_tokens(trace):  # It reads the whole phrase itself.
        seen = await together(search(trace, image, [text]) for image in media)
        found = [[r for r in some if (r.score or 0) >= _LIKELY] for some in seen]
    else:
        found = await together(_resolve(trace, image, phrase) for image in media)
    return [replace(r, label=text, image=n) for n, regions in enumerate(found) for r in regions]


async def has_location_tokens(trace: Trace) -> bool:
    return (await trace.team.model("detector")).backend.family == LOCATOR


async def search(trace: Trace, image: Media, names: Sequence[str]) -> list[Region]:
    """Give a model with location tokens a set of classes. Unsure finds are kept."""
    lines = [" ".join(name.split()) for name in names]
    sets = ("\n".join(lines[n : n + MOST_NAMES]) for n in range(0, len(lines), MOST_NAMES))
    found = await together(_ask_for_boxes(trace, image, "detector", one) for one in sets)
    return [region for some in found for region in some]


async def detections(trace: Trace, image: Media) -> list[Region]:
    """All that a closed-set detector sees, however unsure. Empty for other kinds of detector."""
    if (await trace.team.model("detector")).backend.kind != "detector":
        return []
    return distinct(await _ask_for_boxes(trace, image, "detector", ""), _SAME_BOX)


async def detections_of(trace: Trace, image: Media, label: str) -> list[Region]:
    return [region for region in await detections(trace, image) if region.label == label]


async def likely_boxes(trace: Trace, image: Media, phrase: Phrase) -> list[Region]:
    """The best guesses at a thing that is taken to be there. Unlike `locate`, it crops nothing."""
    known = await class_of(trace, phrase.noun)
    seen = await detections_of(trace, image, known[0]) if known else []
    seen = [region for region in seen if (region.score or 0) >= SURE] or seen[:1]
    if len(seen) != 1 and phrase.noun and not (seen and known and phrase.noun == known[0]):
        found = distinct(await _ask_for_boxes(trace, image, "finder", phrase.noun), _SAME_FINDING)
        # The finder reads the adjectives, and the detector knows the class better.
        agreed = [r for r in found if any(r.overlap(other) > _SAME_FINDING for other in seen)]
        seen = agreed or seen or found
    best = (seen[0].score or 0) if seen else 0
    seen = [region for region in seen if (region.score or 0) >= _SHARE_OF_BEST * best]
    return [EXTREMES[phrase.extreme](seen)] if seen and phrase.extreme else seen


async def class_of(trace: Trace, noun: str) -> tuple[str, bool] | None:
    return match_class(noun, (await trace.team.model("detector")).backend.labels)


async def _resolve(trace: Trace, image: Media, phrase: Phrase) -> list[Region]:
    regions, covered = await _candidates(trace, image, phrase)
    if regions and phrase.relation and phrase.anchor:
        regions = related(regions, phrase.relation, await _resolve(trace, image, phrase.anchor))
    if regions and not covered:
        regions = await _keep_matching(trace, image, regions, phrase.text)
    return [EXTREMES[phrase.extreme](regions)] if regions and phrase.extreme else regions


async def _candidates(trace: Trace, image: Media, phrase: Phrase) -> tuple[list[Region], bool]:
    """Also says whether they were found by all of the phrase's words."""
    backend = (await trace.team.model("detector")).backend
    if backend.kind == "vision":
        return await _own_boxes(trace, image, phrase.text, backend.family), True
    if known := match_class(phrase.noun, backend.labels):
        label, says_more = known
        seen = await detections(trace, image)
        sure = [region for region in seen if region.label == label and (region.score or 0) >= SURE]
        # A "toy car" or a "coffee table" may not be what the detector knows by that last word.
        if sure or not says_more:
            return sure, not says_more and phrase.text == phrase.noun
    role = "detector" if backend.kind == "finder" else "finder"
    return await _find(trace, image, phrase.noun, role), phrase.text == phrase.noun


async def _find(trace: Trace, image: Media, noun: str, role: str) -> list[Region]:
    regions = distinct(await _ask_for_boxes(trace, image, role, noun), _SAME_FINDING)
    best = (regions[0].score or 0) if regions else 0
    if regions and best < _SURE_FINDING:
        # Its scores run low for rare things and for scenery, so a faint find gets a second opinion.
        return regions[:1] if await chance_of_presence(trace, image, noun) > 0.5 else []
    return [r for r in regions if (r.score or 0) >= max(_SURE_FINDING, _SHARE_OF_BEST * best)]


async def _ask_for_boxes(trace: Trace, image: Media, role: str, noun: str) -> list[Region]:
    reply = await trace.ask("detect", [image], noun, role=role, **SETTING_FREE)
    size = await asyncio.to_thread(size_of, image)
    return [Region.from_fractions(n, box, size, score) for n, score, box in json.loads(reply.text)]


async def _own_boxes(trace: Trace, image: Media, text: str, family: str) -> list[Region]:
    frame, size = frame_of(family), await asyncio.to_thread(size_of, image)
    if shown := frame.shown_size(size):
        image = resized(image, shown)
    view = {"detail": "full"} if shown else {}
    reply = await trace.write("detect", [image], frame.prompt(text), role="detector", **view)
    return distinct(frame.read(reply, text, size), 0.9)


async def _keep_matching(
    trace: Trace, image: Media, regions: list[Region], text: str
) -> list[Region]:
    question = f"Is this {with_article(text)}?"
    chances = await together(
        chance_of_yes(trace, [image], question, region=region) for region in regions
    )
    least = max(0.5, max(chances) - 0.15)
    return distinct(
        (
            replace(region, score=(region.score or 1) * chance)
            for region, chance in zip(regions, chances, strict=True)
            if chance >= least
        ),
        1,
    )
