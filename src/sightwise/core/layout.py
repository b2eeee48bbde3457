"""Where regions stand relative to each other, as the viewer sees them."""

import math
from collections.abc import Callable, Iterable, Sequence

from sightwise.core.region import Region

_SAME_OBJECT = 0.9


def _gap(a: Region, b: Region) -> float:
    across = max(a.box[0] - b.box[2], b.box[0] - a.box[2], 0)
    return math.hypot(across, max(a.box[1] - b.box[3], b.box[1] - a.box[3], 0))


RELATIONS: dict[str, Callable[[Region, Region], bool]] = {
    "left of": lambda a, b: a.centre[0] < b.centre[0],
    "right of": lambda a, b: a.centre[0] > b.centre[0],
    "above": lambda a, b: a.centre[1] < b.centre[1],
    "below": lambda a, b: a.centre[1] > b.centre[1],
    "larger than": lambda a, b: a.area > b.area,
    "smaller than": lambda a, b: a.area < b.area,
    "near": lambda a, b: _gap(a, b) < math.sqrt(max(a.area, b.area)) / 2,
    "touching": lambda a, b: _gap(a, b) < math.sqrt(min(a.area, b.area)) / 10,
}

EXTREMES: dict[str, Callable[[Sequence[Region]], Region]] = {
    "left": lambda regions: min(regions, key=lambda r: r.centre[0]),
    "right": lambda regions: max(regions, key=lambda r: r.centre[0]),
    "top": lambda regions: min(regions, key=lambda r: r.centre[1]),
    "bottom": lambda regions: max(regions, key=lambda r: r.centre[1]),
    "middle": lambda regions: sorted(regions, key=lambda r: r.centre[0])[len(regions) // 2],
    "largest": lambda regions: max(regions, key=lambda r: r.area),
    "smallest": lambda regions: min(regions, key=lambda r: r.area),
}


def related(subjects: Iterable[Region], relation: str, anchors: Sequence[Region]) -> list[Region]:
    """The subjects that stand in the relation to some anchor in their own image."""
    holds = RELATIONS[relation]
    return [
        a
        for a in subjects
        if any(a.image == b.image and a.overlap(b) < _SAME_OBJECT and holds(a, b) for b in anchors)
    ]


def distinct(regions: Iterable[Region], overlap: float) -> list[Region]:
    """Best first, without those that repeat a better one of the same label."""
    kept: list[Region] = []
    for region in sorted(regions, key=lambda r: -(r.score or 0)):
        if region.area and all(
            region.label != k.label or region.overlap(k) < overlap for k in kept
        ):
            kept.append(region)
    return kept
