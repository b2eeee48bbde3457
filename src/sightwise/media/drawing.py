"""Regions drawn over their images, for people."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PIL import ExifTags, Image, ImageColor, ImageDraw, ImageFont

from sightwise.core.errors import InputError, StorageError
from sightwise.core.media import Media
from sightwise.core.region import Box, Region
from sightwise.media.pictures import picture_at

# Okabe and Ito's colours, which people with colour blindness can tell apart.
_COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#F0E442", "#CC79A7", "#D55E00", "#0072B2")
_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_EDGES = 900, 2400
_GAP = 12
_SIGNATURE = "sightwise"


def draw(media: Sequence[Media], regions: Sequence[Region], caption: str = "") -> Image.Image:
    """Several images stand side by side, above the caption."""
    media, regions = _as_pictures(media, regions)
    labels = list(dict.fromkeys(region.label for region in regions))
    colours = {label: _COLOURS[n % len(_COLOURS)] for n, label in enumerate(labels)}
    panels, height = [], 0
    for number, one in enumerate(media):
        image = one.decode()
        edge = min(max(max(image.size), _EDGES[0]), _EDGES[1])
        height = height or max(1, round(image.height * edge / max(image.size)))
        scale = min(height / image.height, _EDGES[1] / image.width)
        panels.append(_panel(image, scale, [r for r in regions if r.image == number], colours))
    width = sum(panel.width for panel in panels) + _GAP * (len(panels) - 1)
    size = max(18, width // 55)
    lines = textwrap.wrap(caption, max(10, int(width / size * 1.8)), max_lines=6)
    below = round(size * (1.4 * len(lines) + 1)) if lines else 0
    sheet = Image.new("RGB", (width, height + below), "white")
    left = 0
    for panel in panels:
        sheet.paste(panel, (left, 0))
        left += panel.width + _GAP
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(size)
    for number, line in enumerate(lines):
        pen.text((size * 0.7, height + size * (0.6 + 1.4 * number)), line, "#222222", font)
    return sheet


def _as_pictures(
    media: Sequence[Media], regions: Sequence[Region]
) -> tuple[list[Media], list[Region]]:
    """A document or a video stands there as the pages or frames that have regions."""
    pictures: list[Media] = []
    placed = []
    for number, one in enumerate(media):
        own = [r for r in regions if r.image == number and (r.area or one.kind == "image")]
        shown = [picture_at(one, region.page, region.time) for region in own]
        each = list(dict.fromkeys(shown)) or [one] * (one.kind != "audio")
        placed += [
            replace(region, image=len(pictures) + each.index(picture))
            for region, picture in zip(own, shown, strict=True)
        ]
        pictures += each
    if not pictures:
        raise InputError("sound has no picture to draw on")
    return pictures, placed


def check_target(path: Path) -> None:
    """Only an earlier drawing may be replaced."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"can't draw {path}: end its name with one of {', '.join(_SUFFIXES)}")
    if path.exists() and path.stat().st_size and not _is_drawing(path):
        raise InputError(f"{path} exists, and sightwise didn't draw it; pick another name")


def save(picture: Image.Image, path: Path) -> None:
    check_target(path)
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _SIGNATURE
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path, exif=exif, quality=92)
    except OSError as error:
        raise StorageError(f"can't write {path}: {error.strerror or error}") from None


def _is_drawing(path: Path) -> bool:
    try:
        with Image.open(path, formats=("PNG", "JPEG", "WEBP")) as image:
            return image.getexif().get(ExifTags.Base.Software) == _SIGNATURE
    except (OSError, Image.DecompressionBombError):
        return False


def _panel(
    image: Image.Image, scale: float, regions: list[Region], colours: dict[str, str]
) -> Image.Image:
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    image = image.resize(size, Image.Resampling.LANCZOS)
    pen, line = ImageDraw.Draw(image, "RGBA"), max(2, round(max(size) / 330))
    for region in sorted(regions, key=lambda region: -region.area):
        colour = colours[region.label]
        if region.polygon:
            points = [(x * scale, y * scale) for x, y in region.polygon]
            pen.polygon(points, (*ImageColor.getrgb(colour), 60))
            pen.line(points + points[:2], colour, line, "curve")
        else:
            pen.rounded_rectangle([n * scale for n in region.box], line, outline=colour, width=line)
    font = ImageFont.load_default(6 * line)
    taken: list[Box] = []
    for region in regions:
        text = textwrap.shorten(region.label, 60, placeholder="...") or region.label[:60]
        text += "" if region.score is None else f"  {region.score:.0%}"
        corner = region.polygon[0] if region.polygon else region.box[:2]
        tag = font.getlength(text) + 4 * line, 8 * line
        box = _free_place(corner[0] * scale, corner[1] * scale, tag, size, taken)
        taken.append(box)
        pen.rounded_rectangle(box, line, colours[region.label])
        ink = "white" if colours[region.label] in _COLOURS[-2:] else "black"
        pen.text((box[0] + 2 * line, (box[1] + box[3]) / 2), text, ink, font, "lm")
    return image


def _free_place(
    x: float, y: float, tag: tuple[float, float], size: tuple[int, int], taken: list[Box]
) -> Box:
    """Above the corner or, where that is taken or outside the picture, further down."""
    left = max(0, min(x, size[0] - tag[0]))
    tops = [max(0, min(y + n * tag[1], size[1] - tag[1])) for n in range(-1, 5)]
    places = [(left, top, left + tag[0], top + tag[1]) for top in tops]

    def is_free(a: Box) -> bool:
        return not any(a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for b in taken)

    return next(filter(is_free, places), places[0])
