"""Find the frames of a video, or the pages of a document, that show something."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from sightwise.core.media import Media
from sightwise.core.request import YES_NO, YES_OR_NO
from sightwise.core.tasks import together
from sightwise.core.vectors import unpacked
from sightwise.media.pictures import frame_of
from sightwise.methods.passages import studied
from sightwise.methods.reading import read_option
from sightwise.models.trace import Trace

SHOWS = "Can you see {thing} in this image?"

_CHECKED = 4
_AS_GOOD = 0.01
_CLEAR_LEAD = 0.025
_LEAST_CHANCE = 0.2
_LIKENESS_WEIGHT = 10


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


async def appearances(
    trace: Trace, video: Media, thing: str
) -> list[tuple[Sighting, float | None]]:
    """Best first, each with the model's chance that it shows the thing, if it was asked."""
    scenes = best_of_each_scene(await sightings(trace, [video], f"a photo of {thing}."))[:_CHECKED]
    if scenes[1:] and scenes[0].likeness - scenes[1].likeness > _CLEAR_LEAD:
        return [(scenes[0], None)]
    chances = await together(_chance(trace, frame_of(video, s.time), thing) for s in scenes)
    likely = [pair for pair in zip(scenes, chances, strict=True) if pair[1] >= _LEAST_CHANCE]
    return sorted(likely, key=lambda pair: -(pair[1] or 0) - _LIKENESS_WEIGHT * pair[0].likeness)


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
