"""Pictures made from an image for a model to look at. Each is drawn only if a model needs it."""

import io
from collections.abc import Callable
from functools import partial
from threading import Condition

from cachetools import LRUCache, cached
from PIL import Image, ImageDraw, ImageFont

from sightwise.core.digest import digest
from sightwise.core.errors import InputError
from sightwise.core.media import Media
from sightwise.core.moments import clock
from sightwise.core.region import Box, Size

GRID_STEPS = 10
DOT_ROWS = 6

_CROP_MARGIN = 0.1
_OVERLAY_EDGE = 1024
_SURVEY_EDGE = 256
_FLAT_SHARE = 0.45
_PAPER_SHARE = 0.6


def size_of(media: Media) -> Size:
    return _survey(media)[0]


def is_graphic(media: Media) -> bool:
    """True for a chart, screenshot, drawing or page: flat colour or paper covers most of it."""
    return _survey(media)[1]


@cached(LRUCache(4096), key=lambda media: media.digest, condition=Condition())
def _survey(media: Media) -> tuple[Size, bool]:
    import numpy as np

    image = media.decode()
    size = image.size
    image.thumbnail((_SURVEY_EDGE, _SURVEY_EDGE), Image.Resampling.BOX)
    pixels = np.asarray(image).astype(np.int16)  # [rows, columns, 3]
    inner, grey = pixels[:-1, :-1], pixels.mean(2)
    flat = ((inner == pixels[1:, :-1]) & (inner == pixels[:-1, 1:])).all(2)
    ground = np.median(grey)
    paper = (abs(grey - ground) < 10) & (np.ptp(pixels, axis=2) < 25) & (ground > 170)
    return size, bool(flat.sum() > _FLAT_SHARE * flat.size or paper.mean() > _PAPER_SHARE)


def crop(media: Media, box: Box) -> Media:
    """With a margin, since a thing is hard to know without its surroundings."""

    def cut(image: Image.Image) -> Image.Image:
        left, top, right, bottom = box
        margin = max(4, _CROP_MARGIN * max(right - left, bottom - top))
        low = max(0, int(left - margin)), max(0, int(top - margin))
        return image.crop(
            (*low, min(image.width, int(right + margin)), min(image.height, int(bottom + margin)))
        )

    return _derived(media, f"crop {box}", cut)


def page_of(media: Media, page: int) -> Media:
    assert media.document
    if not 1 <= page <= (last := media.document.pages):
        raise InputError(f"{media.name} has no page {page}; its last is {last}")
    picture = partial(media.document.picture, page)
    return Media(digest(media.digest, "page", page), f"page {page} of {media.name}", 0, picture)


def frame_of(media: Media, time: float) -> Media:
    name = f"{media.name} at {clock(time)}"
    return Media(digest(media.digest, "time", time), name, 0, lambda: _frame(media, time).copy())


def picture_at(media: Media, page: int | None, time: float | None) -> Media:
    """What a region's box refers to."""
    if media.document and page:
        return page_of(media, page)
    return frame_of(media, time) if media.recording and time is not None else media


@cached(LRUCache(4), condition=Condition())
def _frame(media: Media, time: float) -> Image.Image:
    """Each model that looks at it would otherwise decode all frames since the last key frame."""
    assert media.recording
    return media.recording.frame(time)


def resized(media: Media, size: Size) -> Media:
    return _derived(media, f"at {size}", lambda image: image.resize(size, Image.Resampling.LANCZOS))


def with_grid(media: Media) -> Media:
    """Lines at each tenth, labelled from 0 to 100 along the top and the left edge."""

    def draw(image: Image.Image) -> Image.Image:
        image, pen, write = _canvas(image)
        width, height = image.size
        for step in range(1, GRID_STEPS):
            x, y = width * step / GRID_STEPS, height * step / GRID_STEPS
            for shift, colour in ((0, (255, 255, 255, 130)), (1, (0, 0, 0, 130))):
                pen.line((x + shift, 0, x + shift, height), colour)
                pen.line((0, y + shift, width, y + shift), colour)
            write(x, 3, str(step * 100 // GRID_STEPS), "mt")
            write(3, y, str(step * 100 // GRID_STEPS), "lm")
        return image

    return _derived(media, "with a grid", draw)


def with_dots(media: Media, number: int | None = None) -> Media:
    """A matrix of dots, labelled (row,column), after the image's number if it has one."""

    def draw(image: Image.Image) -> Image.Image:
        image, pen, write = _canvas(image)
        for row in range(1, DOT_ROWS + 1):
            for column in range(1, DOT_ROWS + 1):
                x, y = image.width * column / (DOT_ROWS + 1), image.height * row / (DOT_ROWS + 1)
                pen.circle((x, y), 5, "white", "black", 2)
                write(x, y + 8, f"({f'{number},' if number else ''}{row},{column})", "mt")
        return image

    return _derived(media, f"with dots {number or ''}".strip(), draw)


def _canvas(
    image: Image.Image,
) -> tuple[Image.Image, ImageDraw.ImageDraw, Callable[[float, float, str, str], None]]:
    """At one size, so that marks are as legible on a small photo as on a large one."""
    scale = _OVERLAY_EDGE / max(image.size)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    image = image.resize(size, Image.Resampling.LANCZOS)
    pen, font = ImageDraw.Draw(image, "RGBA"), ImageFont.load_default(20)

    def write(x: float, y: float, text: str, anchor: str) -> None:
        pen.text((x, y), text, "white", font, anchor, stroke_width=2, stroke_fill="black")

    return image, pen, write


def _derived(media: Media, how: str, make: Callable[[Image.Image], Image.Image]) -> Media:
    return Media(digest(media.digest, how), f"{media.name} {how}", 0, lambda: make(media.decode()))


def small_jpeg(media: Media, edge: int, quality: int = 85) -> tuple[bytes, Size]:
    """For people to look at. Also gives the original's size, which boxes refer to."""
    size = (image := media.decode()).size
    image.thumbnail((edge, edge), reducing_gap=1.5)
    image.save(buffer := io.BytesIO(), "JPEG", quality=quality, optimize=True)
    return buffer.getvalue(), size
