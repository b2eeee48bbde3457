"""Awkward files from the reference material."""

import json

import numpy as np
import pytest
from PIL import Image

from sightwise import InputError
from sightwise.media.loading import load_image
from tests.conftest import shared

FOLDER = shared("gold/images")
FILES = json.loads((FOLDER / "expected.json").read_text())["files"]


@pytest.mark.parametrize("name", FILES)
def test_it_loads_or_is_refused_as_expected(name):
    expected = FILES[name]
    if expected["expect"] == "refuse":
        with pytest.raises(InputError, match=name):
            load_image(FOLDER / name).decode()
        return
    image = load_image(FOLDER / name).decode()
    assert (image.mode, list(image.size)) == ("RGB", expected["upright_size"])
    if expected["expect"] == "match":
        reference = Image.open(FOLDER / expected["reference"]).convert("RGB")
        error = np.abs(np.asarray(image, float) - np.asarray(reference, float)).mean()
        assert error <= expected["tolerance"]
