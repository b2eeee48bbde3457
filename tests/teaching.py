"""Small training sets, and a look at what `tune` would train on."""

import csv
import json
import random
from pathlib import Path

import pytest
from PIL import Image

from sightwise.engine.imports import import_offline
from sightwise.tuning.tuning import tune

pytest.importorskip("accelerate")
peft = import_offline("peft")

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}


def swatches(count):
    """Noisy images in the working folder, each with its colour's name."""
    chance = random.Random(0)
    for n in range(count):
        name = list(COLOURS)[n % 3]
        noise = Image.frombytes("RGB", (40, 32), chance.randbytes(40 * 32 * 3))
        Image.blend(Image.new("RGB", (40, 32), COLOURS[name]), noise, 0.2).save(f"{n}.png")
        yield f"{n}.png", name


def table(rows, header=("image", "question", "answer"), name="rows.csv"):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return name


def colour_table(count=12):
    return table([(image, "What colour?", name) for image, name in swatches(count)])


def conversations(*items):
    """Each item is an image and its turns."""
    made = [
        {
            "image": image,
            "conversations": [
                {"from": ("human", "gpt")[n % 2], "value": text} for n, text in enumerate(turns)
            ],
        }
        for image, *turns in items
    ]
    Path("rows.json").write_text(json.dumps(made))
    return "rows.json"


class _Prepared(Exception):
    pass


def prepared(source, **options):
    """The objective and the lessons, as they stand before the first step."""

    def stop(objective, lessons, *_):
        raise _Prepared(objective, lessons)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(_Prepared) as found:
        patch.setattr("sightwise.tuning.training.fit", stop)
        tune(source, "out", **{"held_out": 0, "precision": "fp32"} | options)
    return found.value.args
