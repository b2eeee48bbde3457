"""The matcher's runner, on tiny random weights, against plain transformers."""

import asyncio
import json

import pytest
import torch
import transformers as hf
from PIL import Image

from sightwise.core.request import Request
from sightwise.core.vectors import unpacked
from sightwise.media.loading import load_media
from sightwise.models.local import LocalBackend
from tests import files, tiny
from tests.conftest import EXAMPLES


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    return tiny.save_siglip(tmp_path_factory.mktemp("siglip"))


def matched(backend, media=(), text=""):
    """The places, and their vectors."""
    reply = json.loads(asyncio.run(backend.generate(Request(tuple(media), text))).text)
    return reply["places"], unpacked(reply["vectors"], len(reply["places"]) or 1)


@pytest.mark.parametrize(("precision", "error"), [("fp32", 0.001), ("auto", 0.01)])
def test_likenesses_are_those_of_transformers(siglip, precision, error):
    paths = [EXAMPLES / f"{name}.jpg" for name in ("cat", "coffee", "rocket", "cat", "rocket")]
    media, backend = [*map(load_media, paths)], LocalBackend(siglip, precision)
    inputs = hf.AutoProcessor.from_pretrained(siglip)(
        text=["a cat"],
        images=[m.decode() for m in media],
        padding="max_length",
        return_tensors="pt",
    )
    with torch.no_grad():
        theirs = hf.AutoModel.from_pretrained(siglip)(inputs.input_ids, inputs.pixel_values)
    places, pictures = matched(backend, media)
    assert places == [[0, number] for number in range(len(paths))]
    assert pictures == pytest.approx(theirs.image_embeds.numpy(), abs=error)
    assert matched(backend, text="a cat")[1] == pytest.approx(theirs.text_embeds.numpy(), abs=error)


def test_each_scene_of_a_video_gets_a_vector_and_its_time(siglip):
    frames = [Image.new("RGB", (64, 48), colour) for colour in ("red", "blue") for _ in range(20)]
    places, vectors = matched(LocalBackend(siglip, "auto"), [load_media(files.video(frames))])
    starts = {scene: time for time, scene in reversed(places)}
    assert starts == pytest.approx({0: 0, 1: 2}, abs=0.5)
    assert vectors[0] @ vectors[-1] < 0.99
