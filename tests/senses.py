"""Scripted models for long files. They go by colours and by words, so tests know their answers."""

import json
import re
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

from sightwise.core.request import Reply
from sightwise.core.vectors import packed
from tests import files

COLOURS = ("red", "lime", "blue")
SPEECH = [[0.5, 2, "Welcome aboard."], [2, 4, "Lunch is served at noon."], [4, 6, "Mind the gap."]]
PAGES = ["Trains leave hourly.", "The ferry costs nine euros.", "Bicycles travel free."]


def units(rows):
    rows = np.array(rows, float) + 1e-6
    return packed(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def embed(request):
    rows = np.zeros((len(request.options), 512))
    for row, option in zip(rows, request.options, strict=True):
        for word in re.findall(r"\w+", option.text.lower()):
            row[zlib.crc32(word.encode()) % len(row)] = 1
    return units(rows)


def match(request):
    if not request.media:
        named = [ImageColor.getrgb(colour) for colour in COLOURS if colour in request.prompt]
        return json.dumps({"vectors": units(named) if named else packed(np.zeros(3))})
    recording = request.media[0].recording
    stills = [(0, n, media.decode()) for n, media in enumerate(request.media)]
    stills = list(recording.stills()) if recording else stills
    colours = [np.asarray(image).mean((0, 1)) for *_, image in stills]
    return json.dumps({"places": [still[:2] for still in stills], "vectors": units(colours)})


def talk(request):
    if request.options:
        return Reply("no", option_probabilities=(0.001, 0.999, *[0] * len(request.options[2:])))
    return f"I see {'; '.join(media.name for media in request.media) or 'nothing'}."


@pytest.fixture
def senses(team):
    """Also makes show.mp4, which is red, lime and blue for 2 s each, talk.wav and fares.pdf."""
    team.add("embedder", embed)
    team.add("matcher", match)
    team.add("transcriber", lambda _: json.dumps(SPEECH))
    team["main"].script = talk
    team["transcriber"].generate = taking_recordings(team["transcriber"])
    frames = [Image.new("RGB", (64, 48), colour) for colour in COLOURS for _ in range(20)]
    Path("show.mp4").write_bytes(files.video(frames, sound=files.tone(6)))
    Path("talk.wav").write_bytes(files.wav(6))
    Path("fares.pdf").write_bytes(files.pdf(PAGES))
    return team


def taking_recordings(backend):
    async def generate(request):
        backend.requests.append(request)
        reply = backend.script(request)
        return reply if isinstance(reply, Reply) else Reply(reply)

    return generate
