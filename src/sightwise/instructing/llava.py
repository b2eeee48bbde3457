"""LLaVA's JSON: a list of conversations, each about an image."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from sightwise.core.errors import InputError
from sightwise.core.places import absolute, is_remote
from sightwise.core.region import Region
from sightwise.core.searches import MOST_NAMES, Search
from sightwise.datasets.files import read_json
from sightwise.instructing.samples import Exchange, Sample

_IMAGE_MARK = re.compile(r"\s*<(?:image|audio|video)>\s*")
_FILE_KEYS = ("image", "video", "audio")
_SPEAKERS = (("human", "user"), ("gpt", "assistant"))

_Fraction = Annotated[float, Field(ge=0, le=1)]


class _Turn(BaseModel, coerce_numbers_to_str=True):
    speaker: str = Field(alias="from")
    value: str
    signal: Literal["", "speech", "image", "sound", "video"] = ""


class _Found(BaseModel):
    name: str
    box: tuple[_Fraction, _Fraction, _Fraction, _Fraction]
    polygon: tuple[tuple[_Fraction, _Fraction], ...] = ()


class _Regions(BaseModel):
    names: tuple[Annotated[str, Field(min_length=1)], ...] = Field(
        min_length=1, max_length=MOST_NAMES
    )
    points: int = Field(0, ge=0)
    found: list[_Found]


class _Item(BaseModel):
    image: str | list[str] | None = Field(None, validation_alias=AliasChoices(*_FILE_KEYS))
    conversations: list[_Turn] = Field(min_length=2)
    choices: tuple[str, ...] = ()
    rejected: str = ""
    regions: _Regions | None = None
    labelled_by: str = ""


def read_samples(path: Path, images: Path | None = None) -> list[Sample]:
    """Image paths are relative to `images`, or else to the file."""
    items = read_json(path)
    if not isinstance(items, list) or not items:
        raise InputError(f"{path} isn't a list of conversations; `sightwise instruct` makes one")
    return [
        _sample(item, images or path.parent, f"{path}, item {number}")
        for number, item in enumerate(items, 1)
    ]


def to_json(samples: Iterable[Sample], folder: Path) -> bytes:
    """An item on each line, with paths relative to `folder`."""
    items = (_item(sample, number, folder) for number, sample in enumerate(samples, 1))
    lines = ",\n".join(json.dumps(item, ensure_ascii=False) for item in items)
    return f"[\n{lines}\n]\n".encode()


def _sample(data: object, folder: Path, place: str) -> Sample:
    try:
        item = _Item.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(": ".join([place, *map(str, first["loc"]), first["msg"]])) from None
    turns = item.conversations
    if len(turns) % 2 or any(
        t.speaker.lower() not in _SPEAKERS[n % 2] for n, t in enumerate(turns)
    ):
        raise InputError(f"{place}: its turns must go human, gpt, human, gpt, and end with gpt")
    exchanges = tuple(
        Exchange(_IMAGE_MARK.sub("\n", asked.value).strip(), said.value.strip())
        for asked, said in zip(turns[::2], turns[1::2], strict=True)
    )
    names = [item.image] if isinstance(item.image, str) else item.image or []
    shown = tuple(len(_IMAGE_MARK.findall(turn.value)) for turn in turns[::2])
    if sum(shown) > len(names):
        raise InputError(f"{place}: it has an <image> mark for which it names no image")
    search, found = _search(item.regions, place) if item.regions else (None, ())
    if search and len(names) != 1:
        raise InputError(f"{place}: regions go with exactly one image")
    paths = tuple(absolute(folder / name.replace("\\", "/")) for name in names)
    return Sample(
        *(paths, exchanges, item.choices, item.rejected.strip(), search, found),
        labelled_by=item.labelled_by,
        place=place,
        shown=shown if sum(shown) == len(names) else (),
        signals=tuple(turn.signal for turn in turns[1::2]),
    )


def _search(regions: _Regions, place: str) -> tuple[Search, tuple[Region, ...]]:
    for one in regions.found:
        left, top, right, bottom = one.box
        if one.name not in regions.names:
            raise InputError(f"{place}: {one.name!r} is found, but isn't among the names")
        if right <= left or bottom <= top:
            raise InputError(f"{place}: the box {list(one.box)} is empty")
        if len(one.polygon) != regions.points:
            raise InputError(f"{place}: a polygon doesn't have {regions.points} points")
    found = (Region(one.name, one.box, polygon=one.polygon or None) for one in regions.found)
    return Search(regions.names, regions.points), tuple(found)


def _name(image: Path, folder: Path) -> str:
    if is_remote(image) or is_remote(folder):
        return str(absolute(image))
    return Path(os.path.relpath(image, folder)).as_posix()


def _item(sample: Sample, number: int, folder: Path) -> dict[str, Any]:
    names = [_name(image, folder) for image in sample.images]
    turns = [
        turn
        for files, question, answer, signal in sample.turns
        for turn in (
            {"from": "human", "value": "<image>\n" * files + question},
            {"from": "gpt", "value": answer} | ({"signal": signal} if signal else {}),
        )
    ]
    found = [
        {"name": region.label, "box": region.box, "polygon": region.polygon or ()}
        for region in sample.found
    ]
    search = sample.search
    item = {
        "id": str(number),
        "image": names[0] if len(names) == 1 else names,
        "conversations": turns,
        "choices": sample.choices,
        "rejected": sample.rejected,
        "regions": search and {"names": search.names, "points": search.points, "found": found},
        "labelled_by": sample.labelled_by,
    }
    return {key: value for key, value in item.items() if value}
