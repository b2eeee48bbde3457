"""The data of the training runs: turned photos, named objects and drawn scenes."""

import csv
import json
import math
import random
from collections import Counter
from itertools import product
from pathlib import Path

from PIL import Image, ImageDraw

from sightwise.core.english import with_article
from sightwise.core.settings import Settings
from sightwise.core.tasks import blocking
from sightwise.grounding.locating import SURE, detections
from sightwise.media import encoding
from sightwise.media.loading import load_image
from sightwise.models.decoders import speak
from sightwise.models.team import open_team
from sightwise.models.trace import Trace

TURNS = {0: "upright", 90: "on its side", 180: "upside down", 270: "on its side"}
COLOURS = {
    "red": (215, 45, 45),
    "green": (40, 160, 70),
    "blue": (50, 90, 220),
    "yellow": (235, 200, 40),
}
VOICES = ("en_US-ljspeech-medium", "en_US-john-medium")
SENTENCES = ("The {}.", "My {}.", "That {} there.", "One {}, please.", "A {} again.", "Nice {}!")
SENTENCES += ("Whose {}?", "Your old {}.", "This {} here.", "What a {}!")
CORNERS = {"circle": 40, "square": 4, "triangle": 3}


def photos(data: Path) -> list[Path]:
    """COCO's and GQA's, in a fixed random order."""
    found = sorted([*(data / "coco").rglob("*.jpg"), *(data / "gqa").rglob("*.jpg")])
    return random.Random(0).sample(found, len(found))


def turned(paths: list[Path], table: Path, copies: int) -> Path:
    """Each photo at so many different turns. The three answers are equally common."""
    rows, answers = [("image", "question", "choices", "answer")], [*dict.fromkeys(TURNS.values())]
    for n, path in enumerate(paths):
        for angle in ((0, 90 + 180 * (n // 3 % 2), 180)[(n + k) % 3] for k in range(copies)):
            name = f"turned/{path.stem}-{angle}.jpg"
            (table.parent / name).parent.mkdir(parents=True, exist_ok=True)
            if not (table.parent / name).exists():
                photo = Image.open(path).convert("RGB").rotate(angle, expand=True)
                photo.save(table.parent / name, quality=92)
            rows.append((name, "Which way up is this photo?", "|".join(answers), TURNS[angle]))
    return write(table, rows)


def named(paths: list[Path], table: Path) -> Path:
    """Model-labelled: the largest thing that the detector is sure of, and if it sees people."""

    async def label() -> list[tuple[str, ...]]:
        rows = [("image", "question", "answer")]
        async with open_team(Settings()) as team:
            for path in paths:
                seen = await detections(Trace(team), load_image(path))
                sure = [region for region in seen if region.score >= SURE]
                people = "yes" if any(region.label == "person" for region in sure) else "no"
                rows.append((path.resolve(), "Is there a person?", people))
                if things := [region for region in sure if region.label != "person"]:
                    largest = max(things, key=lambda region: region.area).label
                    rows.append((path.resolve(), "What is the main object?", largest))
        return rows

    return table if table.exists() else write(table, blocking(label)())


def scenes(folder: Path, count: int, seed: str) -> Path:
    """Two to five shapes of any size and proportions, in COCO's format."""
    names = [f"{colour} {shape}" for colour in COLOURS for shape in CORNERS]
    images, notes = [], []
    (folder / "annotations").mkdir(parents=True, exist_ok=True)
    for n in range(count):
        chance = random.Random(f"{seed} {n}")
        size = chance.randrange(320, 481), chance.randrange(280, 401)
        picture = Image.new("RGB", size, tuple(chance.randrange(170, 256) for _ in "rgb"))
        drawn = [chance.choice(names)] * (1 + (chance.random() < 0.3))
        drawn += chance.sample(names, chance.randint(1, 3))
        placed = _draw(picture, drawn, chance)
        images.append({"id": n, "file_name": f"{seed}{n}.png", "width": size[0], "height": size[1]})
        picture.save(folder / f"{seed}{n}.png", compress_level=1)
        notes += [
            {
                "id": 10 * n + k + 1,
                "image_id": n,
                "category_id": names.index(name) + 1,
                "iscrowd": 0,
            }
            | {"bbox": box, "area": box[2] * box[3], "segmentation": [outline]}
            for k, (name, box, outline) in enumerate(placed)
        ]
    classes = [{"id": k + 1, "name": name} for k, name in enumerate(names)]
    path = folder / "annotations/instances_val2017.json"
    path.write_text(json.dumps({"images": images, "annotations": notes, "categories": classes}))
    return path


def recordings(named_table: Path, table: Path, count: int) -> Path:
    """Pans over real photos, and sentences in two of Piper's voices, each with a short caption."""
    rows = [row for row in csv.reader(named_table.open()) if "main object" in row[1]]
    common = [name for name, _ in Counter(row[2] for row in rows).most_common(10)]
    made, chance = [("image", "caption")], random.Random(0)
    (table.parent / "recordings").mkdir(exist_ok=True)
    for n, (photo, _, name) in enumerate(row for row in rows if row[2] in common):
        image = Image.open(photo).convert("RGB").resize((360, 270))
        frames = [(k / 4, image.crop((5 * k, 3 * k, 320 + 5 * k, 240 + 3 * k))) for k in range(8)]
        (table.parent / f"recordings/{n}.mp4").write_bytes(encoding.mp4(frames))
        made.append((f"recordings/{n}.mp4", f"{with_article(name).capitalize()}."))
    spoken = chance.sample([*product(VOICES, SENTENCES, common)], count)
    for n, (voice, sentence, name) in enumerate(spoken):
        said = blocking(speak)(voice, sentence.format(name))
        (table.parent / f"recordings/{n}.wav").write_bytes(encoding.wav(*said))
        made.append((f"recordings/{n}.wav", f"{with_article(name).capitalize()}."))
    return write(table, made)


def write(table: Path, rows: list[tuple]) -> Path:
    with table.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return table


def _draw(picture: Image.Image, names: list[str], chance: random.Random) -> list[tuple]:
    placed = []
    for name in names:
        for _ in range(30):
            width = chance.randrange(45, 150)
            height = round(width * chance.uniform(0.8, 1.25))
            x, y = (
                chance.randrange(picture.width - width),
                chance.randrange(picture.height - height),
            )
            if all(
                x > a + c or a > x + width or y > b + d or b > y + height
                for _, (a, b, c, d), _ in placed
            ):
                colour, shape = name.split()
                unit = _unit(shape)
                points = [(x + u * width, y + v * height) for u, v in unit]
                fill = tuple(part + chance.randint(-20, 20) for part in COLOURS[colour])
                ImageDraw.Draw(picture).polygon(points, fill)
                placed.append((name, [x, y, width, height], [p for pair in points for p in pair]))
                break
    return placed


def _unit(shape: str) -> list[tuple[float, float]]:
    if shape == "circle":
        angles = (math.tau * k / CORNERS[shape] for k in range(CORNERS[shape]))
        return [((1 + math.cos(angle)) / 2, (1 + math.sin(angle)) / 2) for angle in angles]
    return [(0, 0), (1, 0), (1, 1), (0, 1)] if shape == "square" else [(0.5, 0), (1, 1), (0, 1)]
