"""Images load as a person sees them, or are refused with the cause (pitfall 5)."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from sightwise import InputError
from sightwise.media.loading import load_image


def saved(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def test_a_sideways_photo_is_turned_upright():
    stored = Image.new("RGB", (40, 20), "blue")
    stored.paste("red", (0, 0, 20, 20))
    exif = Image.Exif()
    exif[0x0112] = 6
    image = load_image(saved(stored, "JPEG", exif=exif)).decode()
    assert image.size == (20, 40)
    assert image.getpixel((10, 5)) == pytest.approx((255, 0, 0), abs=5)


@pytest.mark.parametrize("give", [saved, np.asarray, Image.Image.copy])
def test_black_text_on_transparent_black_stays_readable(give):
    stored = Image.new("RGBA", (2, 1), (0, 0, 0, 0))
    stored.putpixel((0, 0), (0, 0, 0, 255))
    assert load_image(give(stored)).decode().tobytes() == bytes([0, 0, 0, 255, 255, 255])


def test_sixteen_bit_grey_is_rescaled_not_clipped():
    stored = Image.fromarray(np.array([[0, 32896, 65535]], np.uint16))
    assert np.asarray(load_image(saved(stored)).decode())[0, :, 0].tolist() == [0, 128, 255]


def test_cmyk_becomes_rgb():
    image = load_image(saved(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG")).decode()
    assert image.getpixel((4, 4)) == pytest.approx((255, 0, 0), abs=5)


def test_a_float_array_runs_from_zero_to_one():
    assert load_image(np.full((2, 2, 3), 0.2)).decode().getpixel((0, 0)) == (51, 51, 51)


def test_an_oversized_image_is_refused_from_its_header():
    data = bytearray(saved(Image.new("L", (1, 1))))
    data[16:24] = struct.pack(">II", 13_000, 13_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(InputError, match="too large"):
        load_image(bytes(data))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("nowhere.jpg", "no such file"),
        (".", "is a folder"),
        ("/dev/null", "not a file"),
        ("https://example.invalid/a.png", "download the file first"),
        (b"", "empty"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "not an image"),
        (saved(Image.effect_noise((64, 64), 50))[:-500], "corrupt"),
        (np.zeros((3, 8, 8)), r"shape \(3, 8, 8\)"),
        (np.full((2, 2), 200.0), "from 0 to 1"),
        (None, "NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        load_image(source).decode()
