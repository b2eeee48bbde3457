"""What is known about each image before any model looks: nothing, or its captions and boxes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sightwise.core.errors import InputError, one_line
from sightwise.core.region import Region
from sightwise.datasets import coco
from sightwise.datasets.files import Data, read_json
from sightwise.runs.rows import images_in, table_rows
from sightwise.tables.reading import read_table

Outline = list[list[float]]
"""Polygons, each x, y, x, y..., in fractions of the image."""


@dataclass
class Scene:
    image: Path
    captions: list[str] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    """In fractions of the image."""
    outlines: list[Outline] = field(default_factory=list)
    """One for each region."""
    classes: list[str] = field(default_factory=list)
    """Those of which every object is among the regions."""


def read_scenes(source: Path, images: Path | None) -> list[Scene]:
    """From a folder, a table with image and caption columns, or a COCO annotation file."""
    if source.is_dir():
        return [Scene(source / name) for name in images_in(source)]
    scenes: dict[Path, Scene] = {}
    if source.suffix.lower() == ".json":
        data = Data(images or _above_annotations(source))
        for path in _with_its_sibling(source):
            try:
                _add_coco(read_json(path), data, scenes)
            except (LookupError, TypeError, ValueError, ZeroDivisionError) as error:
                raise InputError(f"{path} isn't in COCO's format ({one_line(error)})") from None
        return list(scenes.values())
    table = read_table(source, ("image",))
    for row in table_rows(table, (images or source.parent) / source.name).rows:
        caption = str(row.cells.get(table.column("caption") or "") or "").strip()
        for image in row.images:
            scenes.setdefault(image, Scene(image)).captions += filter(None, [caption])
    return list(scenes.values())


def _above_annotations(source: Path) -> Path:
    folder = source.absolute().parent
    return folder.parent if folder.name == "annotations" else folder


def _with_its_sibling(source: Path) -> list[Path]:
    """COCO keeps a split's captions and its boxes in two files."""
    kind, _, rest = source.name.partition("_")
    other = {"captions": "instances", "instances": "captions"}.get(kind)
    sibling = source.with_name(f"{other}_{rest}")
    return [source, sibling] if other and sibling.is_file() else [source]


def _add_coco(document: Any, data: Data, scenes: dict[Path, Scene]) -> None:
    names = coco.class_names(document) if "categories" in document else {}
    for image, path, notes in coco.by_image(document, data):
        scene = scenes.setdefault(path, Scene(path))
        scene.captions += [note["caption"].strip() for note in notes if "caption" in note]
        crowds = {names[note["category_id"]] for note in notes if note.get("iscrowd")}
        scene.classes += [name for name in names.values() if name not in crowds]
        for note in (note for note in notes if "bbox" in note and not note.get("iscrowd")):
            size = image["width"], image["height"]
            region = Region.from_xywh(names[note["category_id"]], note["bbox"])
            left, top, right, bottom = _fractions(region.box, size)
            if right > left and bottom > top:
                scene.regions.append(Region(region.label, (left, top, right, bottom)))
                polygons = note.get("segmentation")
                parts = polygons if isinstance(polygons, list) else []
                scene.outlines.append([_fractions(part, size) for part in parts])


def _fractions(places: Any, size: tuple[int, int]) -> list[float]:
    return [round(min(max(place / size[n % 2], 0), 1), 4) for n, place in enumerate(places)]
