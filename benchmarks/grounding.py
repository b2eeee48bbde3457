"""How often `locate` and `check` agree with COCO's and POPE's labels."""

import json
import os
import random
from collections import Counter, defaultdict
from pathlib import Path

import sightwise
from benchmarks.measure import parser
from sightwise import Region
from sightwise.core.english import NUMBERS, with_article
from sightwise.core.layout import related

_PLURALS = {"person": "people", "knife": "knives", "mouse": "mice", "sheep": "sheep"}


def probes(data: Path) -> dict[str, dict[str, bool]]:
    """For each image, whether each object is marked present."""
    asked = defaultdict(dict)
    for path in sorted(data.glob("pope/coco_pope_*.json")):
        for line in map(json.loads, path.read_text().splitlines()):
            asked[line["image"]][" ".join(line["text"].split()[3:-3])] = line["label"] == "yes"
    return asked


def annotated(data: Path, split: str) -> dict[str, list[Region]]:
    """Every third image that POPE doesn't use is for `tune`."""
    coco = json.loads((data / "coco/annotations/instances_val2014.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    files = {image["id"]: image["file_name"] for image in coco["images"]}
    objects = defaultdict(list)
    for note in coco["annotations"]:
        x, y, width, height = note["bbox"]
        # A crowd has no count; a score of 0 marks it.
        region = Region(
            names[note["category_id"]], (x, y, x + width, y + height), 1 - note["iscrowd"]
        )
        objects[files[note["image_id"]]].append(region)
    tune = sorted(objects.keys() - probes(data).keys())[::3]
    return {name: objects[name] for name in sorted(objects) if (name in tune) == (split == "tune")}


def claims_about(objects: list[Region], others: list[str], draw: random.Random) -> list[tuple]:
    """A true and a false claim of each kind that the labels allow. Small objects count too."""
    counts = Counter(region.label for region in objects)
    absent = draw.choice([label for label in others if label not in counts])
    pairs = [
        ("object", *(f"There is {with_article(n)}." for n in (draw.choice([*counts]), absent)))
    ]

    crowds = {region.label for region in objects if not region.score}
    if countable := [
        label for label, count in counts.items() if count <= 6 and label not in crowds
    ]:
        label = draw.choice(countable)
        wrong = draw.choice([n for n in range(1, 8) if 0 < abs(n - counts[label]) <= 2])
        pairs.append(("count", count_claim(label, counts[label]), count_claim(label, wrong)))

    single = [region for region in objects if counts[region.label] == 1]
    apart = [(a, b) for a in single for b in single if a.box[2] < b.box[0]]
    if apart:
        a, b = draw.choice(apart)[:: draw.choice([1, -1])]
        sides = ["left", "right"][:: 1 if related([a], "left of", [b]) else -1]
        pairs.append(
            ("relation", *(f"The {a.label} is to the {s} of the {b.label}." for s in sides))
        )
    return [(kind, text, text is true) for kind, true, false in pairs for text in (true, false)]


def count_claim(label: str, count: int) -> str:
    if count == 1:
        return f"There is exactly one {label}."
    plural = _PLURALS.get(label) or label + (
        "es" if label.endswith(("ch", "sh", "ss", "us")) else "s"
    )
    return f"There are {[*NUMBERS][count]} {label if label in ('skis', 'scissors') else plural}."


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--split", choices=["tune", "report"], default="report")
    arguments.add_argument("--detail", choices=["low", "full"], default="low")
    args = arguments.parse_args()
    os.environ["SIGHTWISE_HOME"] = str(args.results / "home")  # Its cache lets a run resume.
    folder, tally = args.data / "coco/val2014", defaultdict(list)

    for name, marked in probes(args.data).items() if args.split == "report" else ():
        found = {region.label for region in sightwise.locate(folder / name, list(marked))}
        for label, present in marked.items():
            tally[f"`locate` finds objects marked {'present' if present else 'absent'}"].append(
                label in found
            )

    images = annotated(args.data, args.split)
    # Drawn by how often each occurs, since a common object is the likelier invention.
    others = [label for objects in images.values() for label in sorted({r.label for r in objects})]
    for name, objects in images.items():
        for kind, text, truth in claims_about(objects, others, random.Random(name)):
            verdicts = {c.verdict for c in sightwise.check(folder / name, text, detail=args.detail)}
            right = verdicts == {"supported"} if truth else "contradicted" in verdicts
            tally[f"`check` is right on {str(truth).lower()} {kind} claims"].append(right)
            tally["`check` is right on all claims"].append(right)

    print("| Measure | Of | Percent |\n|---|---|---|")
    for measure, marks in sorted(tally.items(), reverse=True):
        print(f"| {measure} | {len(marks)} | {100 * sum(marks) / len(marks):.1f} |")


if __name__ == "__main__":
    main()
