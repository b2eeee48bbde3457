"""Real questions about real photos, from GQA's own files."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

# The wording that lmms-eval and VLMEvalKit put after a GQA question.
INSTRUCTION = "Answer the question using a single word or phrase."
MAX_TOKENS = 16


@dataclass(frozen=True)
class Item:
    image: str
    prompt: str
    answer: str


def load(data: Path, split: str, images: int, per_image: int) -> list[Item]:
    """Every third image is for `tune`, and the rest for `report`. Grouped by image."""
    records = json.loads((data / "gqa/testdev_balanced_questions.json").read_text())
    by_image = defaultdict(list)
    for record in records.values():
        by_image[record["imageId"]].append(record)
    names = [
        name
        for number, name in enumerate(sorted(by_image))
        if (number % 3 == 0) == (split == "tune") and len(by_image[name]) >= per_image
    ]
    if len(names) < images:
        raise SystemExit(f"only {len(names)} {split} images have {per_image} questions")
    return [
        Item(
            str((data / f"gqa/images/{name}.jpg").resolve()),
            f"{record['question']}\n{INSTRUCTION}",
            record["answer"],
        )
        for name in names[:images]
        for record in by_image[name][:per_image]
    ]


def is_right(reply: str, item: Item) -> bool:
    """Exact match, apart from case and a final full stop."""
    return reply.strip().rstrip(".").lower() == item.answer


def accuracy(replies: list[str], items: list[Item]) -> float:
    return 100 * sum(map(is_right, replies, items)) / len(items)
