"""Real questions about real photos, from GQA's own files."""

import json
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

# The wording that lmms-eval and VLMEvalKit put after a GQA question.
INSTRUCTION = "Answer the question using a single word or phrase."
MAX_TOKENS = 16


@dataclass(frozen=True)
class Item:
    image: str
    prompt: str
    answer: str


def load_split(data: Path, split: str) -> list[Item]:
    """Every third image is for `tune`, and the rest for `report`. Grouped by image."""
    records = json.loads((data / "gqa/testdev_balanced_questions.json").read_text())
    by_image = defaultdict(list)
    for record in records.values():
        by_image[record["imageId"]].append(record)
    return [
        Item(
            str((data / f"gqa/images/{name}.jpg").resolve()),
            f"{record['question']}\n{INSTRUCTION}",
            record["answer"],
        )
        for number, name in enumerate(sorted(by_image))
        if (number % 3 == 0) == (split == "tune")
        for record in by_image[name]
    ]


def load(data: Path, split: str, images: int, per_image: int) -> list[Item]:
    groups = (list(group) for _, group in groupby(load_split(data, split), lambda i: i.image))
    enough = [group[:per_image] for group in groups if len(group) >= per_image]
    if len(enough) < images:
        raise SystemExit(f"only {len(enough)} {split} images have {per_image} questions")
    return [item for group in enough[:images] for item in group]


def is_right(reply: str, item: Item) -> bool:
    """Exact match, apart from case and a final full stop."""
    return reply.strip().rstrip(".").lower() == item.answer


def accuracy(replies: list[str], items: list[Item]) -> float:
    return 100 * sum(map(is_right, replies, items)) / len(items)
