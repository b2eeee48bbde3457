"""Find the frames of a video, or the pages of a document, that show something."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sightwise.core.media import Media
from sightwise.core.moments import clock
from sightwise.core.odds import logit
from sightwise.core.region import Region
from sightwise.core.request import YES_NO, YES_OR_NO
from sightwise.core.tasks import together
from sightwise.core.vectors import unpacked
from sightwise.grounding.locating import class_of, detections_of
from sightwise.grounding.phrases import parse_phrase
from sightwise.media.pictures import frame_of, picture_at, size_of
from sightwise.methods.passages import studied
from sightwise.methods.reading import read_option
from sightwise.models.trace import Trace

SHOWS = "Can you see {thing} in this image?"

_CHECKED = 4
_AS_GOOD = 0.01
_DETECTED = 6
_CLEAR_LEAD = 0.03
_LIKENESS_WEIGHT = 30
_SURE_ODDS = 1
_LEAST_ODDS = -2.5
_SURE_BOX = 0.85


class Sighting(NamedTuple):
    likeness: float
    time: float
    scene: int
    """Or, among images, which one."""


async def sightings(trace: Trace, media: Sequence[Media], text: str) -> list[Sighting]:
    """For each still of one video, or each of some images, in their order."""
    seen = json.loads(await studied(trace, "watch", "matcher", media))
    wanted = json.loads(await studied(trace, "match", "matcher", (), text.lower()))
    likeness = unpacked(seen["vectors"], len(seen["places"])) @ unpacked(wanted["vectors"], 1)[0]
    return [Sighting(x, *at) for x, at in zip(likeness.tolist(), seen["places"], strict=True)]


def best_of_each_scene(stills: Sequence[Sighting]) -> list[Sighting]:
    """Best first. Each is where its scene first looks as much like the text as it ever does."""
    best: dict[int, Sighting] = {}
    for still in stills:
        if still.scene not in best or still.likeness > best[still.scene].likeness + _AS_GOOD:
            best[still.scene] = still
    return sorted(best.values(), reverse=True)


async def appearances(trace: Trace, video: Media, thing: str) -> list[Region]:
    """The likeliest first. The matcher's clear choice stands; else other models have a look."""
    scenes = best_of_each_scene(await sightings(trace, [video], f"a photo of {thing}."))
    if scenes[1:] and scenes[0].likeness - scenes[1].likeness > _CLEAR_LEAD:
        return [await whole_picture(video, time=scenes[0].time)]
    checked = scenes[:_CHECKED]
    chances = await together(_chance(trace, frame_of(video, s.time), thing) for s in checked)
    odds = [logit(c) + _LIKENESS_WEIGHT * s.likeness for s, c in zip(checked, chances, strict=True)]
    if max(odds) < _SURE_ODDS and (found := await _detected(trace, video, scenes, thing)):
        return found
    return [
        replace(await whole_picture(video, time=scene.time), score=chance)
        for own, scene, chance in sorted(zip(odds, checked, chances, strict=True), reverse=True)
        if own >= (_LEAST_ODDS if own == max(odds) else _SURE_ODDS)
    ]


async def whole_picture(media: Media, page: int | None = None, time: float | None = None) -> Region:
    size = await asyncio.to_thread(size_of, picture_at(media, page, time))
    return Region(f"page {page}" if page else clock(time or 0), (0, 0, *size), page=page, time=time)


async def _detected(trace: Trace, video: Media, scenes: list[Sighting], thing: str) -> list[Region]:
    """A detector sees small things that the others miss, if they are of its classes."""
    phrase = parse_phrase(thing)
    known = await class_of(trace, phrase.noun) if phrase.text == phrase.noun else None
    if not known or known[1] or phrase.relation:
        return []
    times = [scene.time for scene in scenes[:_DETECTED]]
    seen = await together(detections_of(trace, frame_of(video, t), known[0]) for t in times)
    best = [replace(some[0], time=time) for some, time in zip(seen, times, strict=True) if some]
    return sorted((r for r in best if (r.score or 0) >= _SURE_BOX), key=lambda r: -(r.score or 0))


async def _chance(trace: Trace, frame: Media, thing: str) -> float:
    reply = await trace.ask(
        "check",
        [frame],
        SHOWS.format(thing=thing),
        instruction=YES_OR_NO,
        options=YES_NO,
        detail="low",
    )
    answer = read_option(reply, YES_NO)
    sure = answer.confidence or 1.0
    return sure if answer.value == "yes" else 1 - sure
