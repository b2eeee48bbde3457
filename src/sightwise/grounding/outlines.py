"""An object's outline, as a polygon of a given number of points."""

import asyncio
import json
import math
from dataclasses import replace

from sightwise.core.errors import InputError
from sightwise.core.media import Media
from sightwise.core.region import Region
from sightwise.grounding.locating import has_location_tokens
from sightwise.media.pictures import size_of
from sightwise.models.trace import SETTING_FREE, Trace

MOST_POINTS = 500

Point = tuple[float, float]


def check_points(count: int) -> None:
    if not 3 <= count <= MOST_POINTS:
        raise InputError(f"a polygon takes 3 to {MOST_POINTS} points, not {count}")


async def outlined(trace: Trace, image: Media, region: Region, count: int) -> Region:
    """It has no polygon if the segmenter sees nothing in the box."""
    width, height = size = await asyncio.to_thread(size_of, image)
    box = [round(corner / size[n % 2], 4) for n, corner in enumerate(region.box)]
    prompt, fields = json.dumps(box), {"role": "segmenter"}
    if "segmenter" not in trace.settings.roles and await has_location_tokens(trace):
        prompt = " ".join(region.label.split())
        fields = {"role": "detector", "instruction": json.dumps([box, count])}
    reply = await trace.ask("outline", [image], prompt, **fields | SETTING_FREE)
    left, top, right, bottom = region.box
    points = [
        (min(max(x * width, left), right), min(max(y * height, top), bottom))
        for x, y in json.loads(reply.text)
    ]
    if len(points) < 3:
        return region
    return replace(region, polygon=tuple((round(x, 1), round(y, 1)) for x, y in fit(points, count)))


def fit(points: list[Point], count: int) -> list[Point]:
    """Exactly `count` points, clockwise from the top.

    Visvalingam and Whyatt's rule: drop the point whose triangle with its neighbours is smallest.
    """
    points = list(points)

    def triangle(index: int) -> float:
        (ax, ay), (bx, by), (cx, cy) = (points[(index + n) % len(points)] for n in (-1, 0, 1))
        return abs((bx - ax) * (cy - ay) - (cx - ax) * (by - ay))

    areas = [triangle(index) for index in range(len(points))]
    while len(points) > count:
        index = areas.index(min(areas))
        del points[index], areas[index]
        for neighbour in (index - 1, index % len(points)):
            areas[neighbour] = triangle(neighbour)
    while len(points) < count:
        index = max(range(len(points)), key=lambda n: math.dist(points[n - 1], points[n]))
        (ax, ay), (bx, by) = points[index - 1], points[index]
        points.insert(index, ((ax + bx) / 2, (ay + by) / 2))
    edges = zip(points, points[1:] + points[:1], strict=True)
    if sum(ax * by - bx * ay for (ax, ay), (bx, by) in edges) < 0:
        points.reverse()
    first = min(range(count), key=lambda n: points[n][::-1])
    return points[first:] + points[:first]
