"""VisionLLM's tasks as rows, straight from annotations. No model is asked."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sightwise.core.layout import EXTREMES
from sightwise.core.region import Region
from sightwise.core.searches import MOST_NAMES, Search
from sightwise.instructing.samples import Exchange, Sample
from sightwise.instructing.scenes import Outline, Scene
from sightwise.methods.describe import MOST_WORDS, request_for

ANNOTATIONS = "annotations"

_POINTS = 8, 24
_MOST_ABSENT = 3
_PHRASES = 2
_SUPERLATIVES = {"leftmost": "left", "rightmost": "right", "largest": "largest"}


def caption_rows(scenes: Sequence[Scene]) -> Iterator[Sample]:
    for scene in scenes:
        for caption in filter(None, scene.captions):
            exchange = Exchange(request_for(min(len(caption.split()), MOST_WORDS)), caption)
            yield Sample((scene.image,), (exchange,), labelled_by=ANNOTATIONS)


def region_rows(scenes: Sequence[Scene]) -> Iterator[Sample]:
    return (row for scene in scenes for row in _searches_of(scene))


def _searches_of(scene: Scene) -> Iterator[Sample]:
    """Class sets that hold absent names and omit present ones, an outline and some phrases."""
    chance = random.Random(scene.image.name)
    shown = {region.label for region in scene.regions}
    present = [name for name in scene.classes if name in shown][: MOST_NAMES - _MOST_ABSENT]
    absent = [name for name in scene.classes if name not in shown]
    if not present:
        return
    decoys = chance.sample(absent, min(len(absent), _MOST_ABSENT + 1))
    for names in (present + decoys[1:2], chance.sample(present, len(present) // 2) + decoys[2:]):
        if names := chance.sample(names, len(names)):
            yield _row(scene, Search(tuple(names)), [r for r in scene.regions if r.label in names])
    name = chance.choice(present)
    search = Search((name,), chance.randint(*_POINTS))
    pairs = [(r, o) for r, o in zip(scene.regions, scene.outlines, strict=True) if r.label == name]
    if all(outline for _, outline in pairs):
        yield _row(scene, search, [_outlined(region, outline, search) for region, outline in pairs])
    for name in chance.sample(present, min(len(present), _PHRASES)):
        alike = [region for region in scene.regions if region.label == name]
        word = chance.choice([*_SUPERLATIVES])
        phrase = f"the {word} {name}" if alike[1:] else f"the {name}"
        meant = EXTREMES[_SUPERLATIVES[word]](alike)
        yield _row(scene, Search((phrase,)), [replace(meant, label=phrase)])
    if decoys and chance.random() < 0.5:
        yield _row(scene, Search((f"the {decoys[0]}",)), [])


def _row(scene: Scene, search: Search, found: list[Region]) -> Sample:
    """Its text is for people and for other trainers. `tune` reads the search."""
    lines = [f"{region.label} {list(region.polygon or region.box)}" for region in found]
    exchange = Exchange(
        f"Find {', '.join(search.names)}. {search.form}", "\n".join(lines) or "None."
    )
    return Sample((scene.image,), (exchange,), (), "", search, tuple(found), ANNOTATIONS)


def _outlined(region: Region, outline: Outline, search: Search) -> Region:
    """Where each ray last leaves the object. One that misses it stays at the centre."""
    centre, size = np.array(region.centre), np.subtract(region.box[2:], region.box[:2])
    polygons = [(np.reshape(part, (-1, 2)) - centre) / size for part in outline]
    x, y = np.concatenate(polygons).T
    dx, dy = np.concatenate([np.roll(polygon, -1, 0) - polygon for polygon in polygons]).T
    cos, sin = (turn(search.angles)[:, None] for turn in (np.cos, np.sin))
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = cos * dy - sin * dx  # [rays, edges]
        reach, along = (x * dy - y * dx) / crossing, (x * sin - y * cos) / crossing
    reach = np.where((along > -1e-6) & (along < 1 + 1e-6), reach, 0).max(1).clip(0)
    points = (centre + size * np.hstack([cos, sin]) * reach[:, None]).clip(0, 1).round(4)
    return replace(region, polygon=tuple((x, y) for x, y in points.tolist()))
