"""The outputs that are cut from the user's own files: a crop, a drawing with boxes, a clip."""

import asyncio
import re
from typing import NamedTuple

from sightwise.core import moments
from sightwise.core.errors import InputError
from sightwise.core.media import Media
from sightwise.core.moments import clock
from sightwise.core.signal import Signal
from sightwise.core.tasks import together
from sightwise.grounding.locating import SURE, detections, locate
from sightwise.media import drawing, encoding
from sightwise.media.pictures import crop
from sightwise.media.recordings import RecordingFile
from sightwise.methods.consulting import read
from sightwise.methods.excerpts import moment_of
from sightwise.methods.passages import speech_in
from sightwise.methods.sightings import sightings
from sightwise.models.trace import Trace

MAX_CLIP_MINUTES = 30

_SPEECH_MARGIN = 0.3
_LAST_LOOK = 0.5


class Made(NamedTuple):
    data: bytes
    suffix: str
    caption: str


async def cut_picture(trace: Trace, signal: Signal, source: Media) -> Made:
    """Of a document or a video, it takes the page or frame that suits the words best."""
    if signal.modality == "crop" and not signal.text:
        raise InputError("say what to crop, as in: crop the cup")
    (picture, *_) = (await read(trace, [source], signal.text or "overview")).pictures
    place = rf"\b(?:(?:on|at|in|from) )?(?:page \d+|\d+:\d\d|{re.escape(source.name)})"
    things = re.sub(place, "", signal.text).strip()
    if things.casefold().removeprefix("the ") in ("", "objects", "things", "everything"):
        regions = [r for r in await detections(trace, picture) if (r.score or 0) >= SURE]
    else:
        phrases = filter(None, map(str.strip, re.split(r",| and ", things)))
        found = await together(locate(trace, [picture], phrase) for phrase in phrases)
        regions = [region for some in found for region in some]
    if not regions:
        raise InputError(f"{things or 'anything'!r} wasn't found in {picture.name}")
    if signal.modality == "crop":
        image = await asyncio.to_thread(crop(picture, regions[0].box).decode)
        caption = f"Here is {regions[0].label}, cropped from {picture.name}."
    else:
        image = await asyncio.to_thread(drawing.draw, [picture], regions)
        caption = f"Here is {picture.name}, with {len(regions)} marked."
    return Made(await asyncio.to_thread(encoding.png, image), ".png", caption)


async def cut_clip(trace: Trace, signal: Signal, source: Media) -> Made:
    recording = source.recording
    assert isinstance(recording, RecordingFile)
    start, end = await _span(trace, source, signal.text, recording.seconds)
    start, end = max(start, 0), min(end, recording.seconds)
    if start >= end:
        raise InputError(
            f"that is no part of {source.name}, which ends at {clock(recording.seconds)}"
        )
    if end - start > 60 * MAX_CLIP_MINUTES:
        raise InputError(f"a clip takes up to {MAX_CLIP_MINUTES} minutes")
    data = await asyncio.to_thread(encoding.clip, recording, start, end)
    caption = f"Here is {source.name} from {clock(start)} to {clock(end)}."
    return Made(data, ".mp4" if recording.has_picture else ".m4a", caption)


async def _span(trace: Trace, source: Media, text: str, length: float) -> tuple[float, float]:
    times = moments.times_in(re.sub(r"\b(first|last) (?=minute|second\b)", r"\1 1 ", text))
    if times[1:]:
        return times[0], times[1]
    if times and re.search(r"\b(?:last|final)\b", text):
        return length - times[0], length
    if times and re.search(r"\b(?:first|until)\b", text):
        return 0, times[0]
    if not (times or text):
        raise InputError("say which part to cut, as in: clip 0:10 to 0:25")
    is_of_speech = source.kind == "audio" or moments.is_about_speech(text)
    places = [] if times else await moment_of(trace, source, text, is_of_speech)
    if not (times := times or [place.time or 0 for place in places]):
        raise InputError(f"{text!r} wasn't found in {source.name}")
    if is_of_speech:
        said = [passage for passage in await speech_in(trace, source) if passage.end > times[0]][:2]
        return times[0] - _SPEECH_MARGIN, (said[-1].end if said else length) + _SPEECH_MARGIN
    stills = await sightings(trace, [source], text)
    scene = max((still.scene for still in stills if still.time <= times[0]), default=0)
    # A cut is noticed at the first look after it.
    end = next((still.time - _LAST_LOOK for still in stills if still.scene > scene), length)
    return next(still.time for still in stills if still.scene == scene), end
