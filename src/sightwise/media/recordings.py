"""The sound and the frames of a video or audio file, through PyAV."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from PIL import Image

from sightwise.core.errors import InputError
from sightwise.core.extras import require
from sightwise.core.media import SAMPLE_RATE, Samples, Still
from sightwise.media.decoding import corrupt

MAX_VIDEO_HOURS = 6
MAX_AUDIO_HOURS = 48

# No playlists: FFmpeg would open the files and addresses that they name.
_FORMATS = "aac,aiff,amr,asf,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav"
_MAX_FRAME_PIXELS = 40_000_000
_LOOK_SECONDS = 0.5
_STILL_EDGE = 448
_GAPS = 2, 10
_WANTED_STILLS = 200


class RecordingFile:
    def __init__(self, source: Path | bytes, name: str) -> None:
        require("recordings", "av")
        self._source, self.name = source, name
        with self.opened() as (container, video, audio):
            self.has_picture, self.has_sound = video is not None, audio is not None
            if not (self.has_picture or self.has_sound):
                raise InputError(f"{name} holds neither picture nor sound")
            # Its frames might decode all the same, into noise.
            if any(p.has_sidedata("encryption_info") for p in islice(container.demux(), 20)):
                raise InputError(f"{name} is encrypted; give a copy that plays without a key")
            self.start = (container.start_time or 0) / 1e6
            self.seconds: float = (container.duration or 0) / 1e6 or _measured(container)
        hours = MAX_VIDEO_HOURS if self.has_picture else MAX_AUDIO_HOURS
        if self.seconds > 3600 * hours:
            raise InputError(f"{name} is too long: the limit is {hours} hours")

    @contextmanager
    def opened(self) -> Iterator[tuple[Any, Any, Any]]:
        """The container, and its video and audio streams or None."""
        import av

        source = self._source
        try:
            with (
                io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file,
                av.open(file, "r", container_options={"format_whitelist": _FORMATS}) as container,
            ):
                streams, cover = container.streams, av.stream.Disposition.attached_pic
                video: Any = next((s for s in streams.video if not s.disposition & cover), None)
                audio: Any = streams.best("audio")
                if any(s is not None and s.codec_context is None for s in (video, audio)):
                    raise InputError(f"{self.name} is encrypted, or its codec isn't supported")
                if video is not None:
                    video.codec_context.thread_type = "AUTO"
                    video.codec_context.options = {"max_pixels": str(_MAX_FRAME_PIXELS)}
                yield container, video, audio
        except av.FFmpegError as error:
            raise InputError(f"{self.name} is corrupt or encrypted: {error.strerror}") from None
        except OSError as error:
            raise InputError(f"can't read {self.name}: {error.strerror}") from None

    def sound(self) -> Iterator[Samples]:
        import av
        import numpy as np

        with self.opened() as (container, _, audio):
            resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
            for number, frame in enumerate(container.decode(audio)):
                if not number and (late := (frame.time or 0) - self.start) > 0:
                    yield np.zeros(int(min(late, self.seconds) * SAMPLE_RATE), np.float32)
                yield from (block.to_ndarray()[0] for block in resampler.resample(frame))
            yield from (block.to_ndarray()[0] for block in resampler.resample(None))

    def frame(self, time: float) -> Image.Image:
        if not self.has_picture:
            raise InputError(f"{self.name} is sound alone, and has no picture")
        with self.opened() as (container, video, _):
            frame = None
            for frame in self.frames_near(container, video, time):
                if self.time_of(frame) >= time - 0.005:
                    break
            if frame is None:
                raise corrupt(self.name, "it has no frames")
            return upright(frame, video)

    def frames_near(self, container: Any, stream: Any, time: float) -> Iterator[Any]:
        """From the key frame before the time. Some containers seek past it, and start over."""
        container.seek(int((self.start + time) * 1e6))
        frames = container.decode(stream)
        if (first := next(frames, None)) and self.time_of(first) <= time + 0.005:
            yield first
        else:
            container.seek(0)
            frames = container.decode(stream)
        yield from frames

    def time_of(self, frame: Any) -> float:
        return float(max(0, (frame.time or 0) - self.start))

    def stills(self) -> Iterator[Still]:
        from sightwise.media.scenes import Cuts

        gap = min(max(_GAPS[0], self.seconds / _WANTED_STILLS), _GAPS[1])
        cuts, due = Cuts(gap), -math.inf
        with self.opened() as (container, video, _):
            if (video.guessed_rate or 0) > 10:  # Enough frames are left, at half the work.
                video.codec_context.skip_frame = "NONREF"
            for frame in container.decode(video):
                if (time := round(self.time_of(frame), 3)) >= due:
                    due = time + _LOOK_SECONDS
                    if cuts.is_new(time, frame):
                        yield Still(time, cuts.scene, upright(frame, video, _STILL_EDGE))
        if due < 0:
            raise corrupt(self.name, "it has no frames")


def upright(frame: Any, stream: Any, edge: float = math.inf) -> Image.Image:
    """As a player shows it: with square pixels, and turned as the phone was held."""
    width = frame.width * float(stream.sample_aspect_ratio or 1)
    scale = min(1, edge / max(width, frame.height))
    size = {"width": max(1, round(width * scale)), "height": max(1, round(frame.height * scale))}
    image: Image.Image = frame.to_image(**size, interpolation="AREA")
    return image.rotate(frame.rotation, expand=True)


def _measured(container: Any) -> float:
    """A browser's recording doesn't state its length."""
    ends = (p.time_base * (p.pts + (p.duration or 0)) for p in container.demux() if p.pts)
    return float(max(ends, default=0))
