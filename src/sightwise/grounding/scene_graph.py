"""What an image holds: objects with boxes, their attributes and their relations."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from sightwise.core.english import PICTURE_WORDS, singular, words
from sightwise.core.layout import distinct
from sightwise.core.media import Media
from sightwise.core.region import Region
from sightwise.core.schema import Schema
from sightwise.core.tasks import together
from sightwise.grounding.locating import detections, locate
from sightwise.media.pictures import size_of, with_grid
from sightwise.models.trace import Trace

LIST_OBJECTS = (
    "List the main objects in the image, and how they relate. Answer in JSON of this form: "
    '{"objects": [{"name": string, "attribute": string, "box": [left, top, right, bottom]}], '
    '"relations": [{"subject": string, "relation": string, "object": string}]}. '
    "A box runs from 0 to 100 each way."
)
GRID_NOTE = "The grid over the image is a ruler, not a part of the scene."

_CERTAIN = 0.9
_MOST_DETECTIONS = 10
_WORDS = {"type": "string", "maxLength": 30}


def _list_of(most: int, **fields: Any) -> dict[str, Any]:
    item = {"type": "object", "properties": fields, "required": list(fields)}
    return {"type": "array", "items": item, "maxItems": most}


_BOX = {"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": 100}}
_LISTS = {
    "objects": _list_of(
        6, name=_WORDS, attribute=_WORDS, box=_BOX | {"minItems": 4, "maxItems": 4}
    ),
    "relations": _list_of(3, subject=_WORDS, relation=_WORDS, object=_WORDS),
}
SCHEMA = {"type": "object", "properties": _LISTS, "required": list(_LISTS)}


@dataclass
class SceneGraph:
    attributes: dict[Region, str] = field(default_factory=dict)
    """Each object, with what is said of it."""
    relations: list[str] = field(default_factory=list)

    def named(self, phrase: str) -> list[Region]:
        """The objects whose name ends as the phrase does."""
        wanted = [*map(singular, words(phrase)[-1:])]
        return [r for r in self.attributes if [*map(singular, words(r.label)[-1:])] == wanted]

    def describe(self, *, several_images: bool) -> str:
        things = [
            " ".join(filter(None, (attribute, region.label, box_text(region, several_images))))
            for region, attribute in self.attributes.items()
        ]
        parts = {"Objects": things, "Relations": self.relations}
        return "\n".join(f"{name}: {'; '.join(items)}." for name, items in parts.items() if items)


def box_text(region: Region, several_images: bool) -> str:
    image = f"image {region.image + 1}: " if several_images else ""
    return f"[{image}{', '.join(str(round(corner)) for corner in region.box)}]"


async def build_scene_graph(
    trace: Trace, media: Sequence[Media], *, grid: bool, detector: bool
) -> SceneGraph:
    """It doesn't depend on the question, so all questions about an image share it."""
    whole = SceneGraph()
    graphs = await together(_graph_of(trace, image, grid, detector) for image in media)
    for number, graph in enumerate(graphs):
        whole.attributes |= {replace(r, image=number): a for r, a in graph.attributes.items()}
        whole.relations += graph.relations
    return whole


async def _graph_of(trace: Trace, image: Media, grid: bool, detector: bool) -> SceneGraph:
    shown, note = (with_grid(image), GRID_NOTE) if grid else (image, "")
    reply = await trace.ask(
        "list objects", [shown], LIST_OBJECTS, instruction=note, role="scout", schema=SCHEMA
    )
    listed, size = _read(reply.text), await asyncio.to_thread(size_of, image)
    claimed = {
        Region.from_fractions(name, [n / 100 for n in item["box"]], size): item["attribute"].strip()
        for item in listed["objects"]
        if (name := item["name"].strip().lower()) and set(words(name)) - PICTURE_WORDS - set(",;:")
    }
    graph = SceneGraph({r: claimed[r] for r in distinct(claimed, 0.9)})
    if detector:
        graph.attributes = await _with_detected_boxes(trace, image, claimed)
    for item in listed["relations"]:
        ends = graph.named(item["subject"]), graph.named(item["object"])
        relation = f"{item['subject']} {item['relation']} {item['object']}".lower()
        if all(ends) and ends[0] != ends[1] and relation not in graph.relations:
            graph.relations.append(relation)
    return graph


@cache
def _reply_schema() -> Schema:
    """An API model may give more items than were asked for."""
    loose = {name: {"type": "array", "items": part["items"]} for name, part in _LISTS.items()}
    return Schema.from_document(SCHEMA | {"properties": loose})


def _read(text: str) -> Any:
    try:
        return _reply_schema().parse(text)
    except ValueError:
        return {name: [] for name in _LISTS}


async def _with_detected_boxes(
    trace: Trace, image: Media, claimed: dict[Region, str]
) -> dict[Region, str]:
    """An object that the detector can't find is dropped, and one that it is certain of is added."""
    names = list(dict.fromkeys(region.label for region in claimed))
    found = dict(zip(names, await together(locate(trace, [image], n) for n in names), strict=True))
    objects: dict[Region, str] = {}
    for guess, attribute in claimed.items():
        if free := [region for region in found[guess.label] if region not in objects]:
            objects[max(free, key=guess.overlap)] = attribute
    for region in (await detections(trace, image))[:_MOST_DETECTIONS]:
        if (region.score or 0) >= _CERTAIN and all(region.overlap(o) < 0.7 for o in objects):
            objects[region] = ""
    return objects
