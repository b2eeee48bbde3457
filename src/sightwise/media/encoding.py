"""Pictures, sound and video as the bytes of a file."""

from __future__ import annotations

import io
import itertools
import wave
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

from PIL import Image

from sightwise.core.extras import require
from sightwise.core.media import Samples
from sightwise.media.recordings import RecordingFile, upright

_TICK = Fraction(1, 90_000)
_CLIP_RATE = 48_000


def png(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def wav(samples: Samples, rate: int) -> bytes:
    """`samples` is [time] or [channels, time], from -1 to 1."""
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((len(samples) if samples.ndim > 1 else 1, 2, rate, 0, "NONE", ""))
        file.writeframes((samples.T.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return buffer.getvalue()


def mp4(frames: Iterable[tuple[float, Image.Image]], sound: Iterable[Any] = ()) -> bytes:
    """H.264 from pictures with their times, and AAC from PyAV's audio frames."""
    require("recordings", "av")
    import av

    frames, sound = iter(frames), iter(sound)
    with av.open(buffer := io.BytesIO(), "w", "mp4") as file:
        if first := next(frames, None):
            video = file.add_stream("libx264", options={"preset": "veryfast", "crf": "20"})
            codec = video.codec_context
            codec.width, codec.height = (max(2, edge // 2 * 2) for edge in first[1].size)
            codec.time_base = _TICK
        if block := next(sound, None):
            audio = file.add_stream("aac", _CLIP_RATE)
            for one in itertools.chain([block], sound, [None]):
                file.mux(audio.encode(one))
        if first:
            for time, image in itertools.chain([first], frames):
                frame = av.VideoFrame.from_image(image)
                frame.pts, frame.time_base = round((time - first[0]) / _TICK), _TICK
                file.mux(video.encode(frame))
            file.mux(video.encode(None))
    return buffer.getvalue()


def clip(recording: RecordingFile, start: float, end: float) -> bytes:
    """Encoded again, so that it starts on the very frame and keeps no location."""

    def between(wants_picture: bool) -> Iterator[Any]:
        with recording.opened() as (container, video, audio):
            if (stream := video if wants_picture else audio) is None:
                return
            for frame in recording.frames_near(container, stream, start):
                if (time := recording.time_of(frame)) >= end:
                    return
                if time >= start - 0.005:
                    frame.pts = None
                    yield (time, upright(frame, video)) if wants_picture else frame

    return mp4(between(wants_picture=True), between(wants_picture=False))
