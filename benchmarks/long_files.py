"""Videos and documents whose answers are known, made from a seed."""

import asyncio
import importlib
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from benchmarks.sets import _annotated
from sightwise.core.english import with_article
from sightwise.media.loading import load_media
from sightwise.models.decoders import speak
from tests import files

NARRATOR = "en_US-john-medium"

_PAN = 1.08
_SITES = (
    "Alder Birchwood Calder Dunmore Elmstead Foxley Garnet Halton Ivory Juniper Kestrel Larkin "
    "Marlow Norcross Oakham Penrose Quarry Redfern Selby Thornton Upland Vesper Walden Yarrow "
    "Zephyr Ashgrove Bramley Corwin Dalby Everton"
)
_PEOPLE = ["Okafor", "Lindqvist", "Tanaka", "Moreau", "Castillo", "Novak", "Haddad", "Brennan"]
_GOODS = ["copper", "timber", "cotton", "barley", "marble", "rubber", "cocoa", "nickel"]
_ROUTINE = [
    "The yearly inspection found the buildings in fair condition, with some wear to the roofs.",
    "Deliveries kept to their schedule, apart from two weeks of heavy snow in the winter.",
    "The board has asked each site to lower its use of water and power over the coming years.",
    "Training for new staff now takes place in the first month, and is repeated each spring.",
    "Insurance was renewed on the same terms as before, after a review of the fire doors.",
    "Visitors must sign in at the gate, and be accompanied at all times in the loading area.",
    "Costs for fuel and packaging rose, while those for cleaning and repairs stayed level.",
    "A survey of customers gave good marks for courtesy, and lower ones for waiting times.",
]
# Model-labelled: each asks, in other words, for what one module's own documentation says.
MODULES = {
    "argparse": "How do I read the options that a program was started with?",
    "json": "How is data exchanged in the notation that comes from JavaScript?",
    "csv": "What handles the files that spreadsheets export, with their many dialects?",
    "heapq": "How do I keep a priority queue with the smallest item on top?",
    "random": "Which generator draws numbers from bell curves and other distributions?",
    "pickle": "How are objects turned into a portable form that can be stored?",
    "socket": "What gives access to network connections and host names?",
    "tempfile": "How do I safely make a scratch file or folder?",
    "uuid": "Where do universally unique identifiers come from?",
    "gettext": "How is a program translated for users in other countries?",
    "hashlib": "How do I compute a SHA checksum of some bytes?",
    "difflib": "What shows the changes between two versions of a text?",
    "decimal": "What arithmetic avoids the surprises of binary fractions in finance?",
    "doctest": "How are the examples in documentation checked?",
    "smtplib": "How is an email sent to a mail server?",
    "ftplib": "How do I log in anonymously to a file transfer server?",
    "wave": "How do I find the sampling frequency of an audio file?",
    "sched": "How do I run actions at a later time, in order of priority?",
    "timeit": "How do I measure how fast a small piece of code runs?",
    "pdb": "How do I step through a program that crashed?",
    "subprocess": "How do I start another program and get its exit code?",
    "statistics": "Where are the average and the spread of data calculated?",
    "colorsys": "How are red, green and blue turned into hue and saturation?",
    "calendar": "Which day does the week start on when months are printed?",
    "configparser": "How is a settings file with sections read?",
    "fnmatch": "How are file names compared with wildcard patterns?",
    "mimetypes": "How is the media type of a file guessed from its extension?",
    "re": "Which special characters repeat a pattern zero or more times?",
    "shelve": "What acts like a dictionary but keeps its values on disk?",
    "getpass": "How do I prompt for a secret without showing what is typed?",
}


class Asked(NamedTuple):
    question: str
    start: float
    """The page, or where the scene starts. Negative for what isn't there."""
    end: float = 0
    answer: str = ""
    share: float = 1
    """Of the picture, that the thing covers."""


def slide_show(
    data: Path, path: Path, half: int, seed: int, scenes: int, seconds: tuple[int, int], hd: bool
) -> list[Asked]:
    """Slow pans over one half of COCO's photos. It asks for each class that just one scene has."""
    names, images = _annotated(data)
    chance = random.Random(f"{half} {seed}")
    chosen = chance.sample(images[half::2], scenes)
    lengths = [chance.uniform(*seconds) for _ in chosen]
    rate, size = (30, (1280, 720)) if hd else (10, (640, 480))
    counts = [round(length * rate) for length in lengths]
    cuts = np.cumsum([0, *counts]) / rate
    if not path.exists():
        frames = (f for one, n in zip(chosen, counts, strict=True) for f in _pan(one.path, n, size))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files.video(frames, rate, _narration(cuts[-1]) if hd else None))
    asked = []
    for category, name in names.items():
        areas = [
            sum(n["area"] for n in one.annotations if n["category_id"] == category)
            for one in chosen
        ]
        having, question = np.flatnonzero(areas), f"When does {with_article(name)} appear?"
        if len(having) == 1:
            scene = having[0]
            share = areas[scene] / (chosen[scene][0]["width"] * chosen[scene][0]["height"])
            asked.append(Asked(question, cuts[scene], cuts[scene + 1], share=share))
        elif not len(having) and category % 10 == seed % 10:
            asked.append(Asked(question, -1))
    return asked


def _pan(path: Path, count: int, size: tuple[int, int]) -> Iterator[Image.Image]:
    large = ImageOps.pad(Image.open(path).convert("RGB"), (int(size[0] * _PAN), size[1]))
    for number in range(count):
        left = (large.width - size[0]) * number // count
        yield large.crop((left, 0, left + size[0], size[1]))


def _narration(seconds: float) -> tuple[np.ndarray, int]:
    """Speech from start to end, which is the most work for the transcriber."""
    pages, _ = report(0)
    samples, rate = asyncio.run(
        speak(NARRATOR, " ".join(" ".join(pages).split()[: int(3.4 * seconds)]))
    )
    return samples[: int(seconds * rate)], rate


def report(seed: int) -> tuple[list[str], list[Asked]]:
    """Thirty pages that differ only in a name and four facts, asked for in other words."""
    chance, pages, asked = random.Random(seed), [], []
    for number, site in enumerate(chance.sample(_SITES.split(), 30), 1):
        staff, year = str(chance.randrange(20, 900)), str(chance.randrange(1950, 2020))
        head, goods = chance.choice(_PEOPLE), chance.choice(_GOODS)
        facts = {
            f"The {site} depot has {staff} employees.": (f"How many people work at {site}?", staff),
            f"{site} was founded in {year}.": (f"In what year did the {site} depot open?", year),
            f"The manager of {site} is Ms {head}.": (f"Who runs the {site} depot?", head),
            f"{site} mostly ships {goods}.": (f"What is the main cargo of {site}?", goods),
        }
        parts = [" ".join(chance.sample([fact, *chance.sample(_ROUTINE, 4)], 5)) for fact in facts]
        pages.append("\n\n".join([f"{site} depot", *parts]))
        asked += [Asked(q, number, answer=a) for q, a in chance.sample(list(facts.values()), 1)]
    return pages, asked


def manual() -> tuple[list[str], list[Asked]]:
    """Real prose: the openings of thirty of Python's modules."""
    pages = [importlib.import_module(name).__doc__ or "" for name in MODULES]
    return pages, [Asked(question, page) for page, question in enumerate(MODULES.values(), 1)]


def scan(source: Path, path: Path) -> None:
    """Grey, noisy and askew, at 130 dots an inch, with no text layer."""
    document, chance, pages = load_media(source).document, np.random.default_rng(0), []
    for number in range(1, document.pages + 1):
        page = document.picture(number).convert("L").resize((1075, 1520), Image.Resampling.LANCZOS)
        page = page.rotate(chance.uniform(-1.5, 1.5), Image.Resampling.BICUBIC, fillcolor=255)
        noisy = np.asarray(page) * 0.8 + 25 + chance.normal(0, 10, (page.height, page.width))
        pages.append(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)))
    pages[0].save(path, save_all=True, append_images=pages[1:], resolution=130)
