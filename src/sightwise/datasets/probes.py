"""POPE for any images: build the probes, and score them together with each image's caption."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from sightwise.core.english import with_article
from sightwise.core.errors import InputError
from sightwise.core.lists import split_list
from sightwise.core.settings import DEFAULT_WORDS
from sightwise.datasets.benchmark import Benchmark, Example, Predictions
from sightwise.datasets.descriptions import description
from sightwise.datasets.files import Data
from sightwise.datasets.hallucination import SAMPLINGS, own_mentions, probe, score_probes
from sightwise.scoring.chair import Mentions, chair_metrics
from sightwise.scoring.metric import Metric, mean, share
from sightwise.scoring.pope import clearly_says_yes
from sightwise.tables.names import find_named
from sightwise.tables.reading import Record, read_table

WORDINGS = (
    "Is there {} in the image?",
    "Does this picture show {}?",
    "Is {} visible here?",
    "Do you see {} anywhere in the photo?",
)
COLUMNS = ("image", "question", "answer", "category", "object", "wording", "objects")
HIT_RANKS = (10, 20, 30)


class Habits:
    """How often the objects of a collection appear, alone and together."""

    def __init__(self, images: Collection[Collection[str]]) -> None:
        self.frequency = Counter(name for objects in images for name in objects)
        self._company: dict[str, Counter[str]] = defaultdict(Counter)
        for objects in images:
            for name in objects:
                self._company[name].update(other for other in objects if other != name)

    def popular(self) -> list[str]:
        return sorted(self.frequency, key=lambda name: (-self.frequency[name], name))

    def seen_with(self, name: str) -> list[str]:
        """All the others, from the most often beside it."""
        others = (other for other in self.popular() if other != name)
        return sorted(others, key=lambda other: -self._company[name][other])


def build_probes(
    objects: Mapping[str, Collection[str]], per_image: int, wordings: int, seed: int
) -> Iterator[Record]:
    """For each image and sampling, as many absent objects as present ones."""
    habits, chance = Habits(list(objects.values())), random.Random(seed)
    popular = habits.popular()
    company = {name: habits.seen_with(name) for name in popular}
    for image, held in objects.items():
        absent = [name for name in popular if name not in held]
        present = chance.sample(sorted(held), min(per_image, len(held), len(absent)))
        hardest: list[str] = []
        for name in present:
            hardest.append(next(n for n in company[name] if n not in held and n not in hardest))
        drawn = (chance.sample(absent, len(present)), absent[: len(present)], hardest)
        for sampling, negatives in zip(SAMPLINGS, drawn, strict=True):
            for name in (*present, *negatives):
                for number, wording in enumerate(WORDINGS[:wordings], 1):
                    text, answer = (
                        wording.format(with_article(name)),
                        "yes" if name in held else "no",
                    )
                    cells = (image, text, answer, sampling, name, number, "|".join(sorted(held)))
                    yield dict(zip(COLUMNS, cells, strict=True))


class _Probed(NamedTuple):
    object: str
    wording: int


class _Captioned(NamedTuple):
    present: set[str]
    habits: Habits
    finder: Mentions


def _read(data: Data, split: str) -> Iterator[Example]:
    if data.root.is_dir():
        raise InputError("--data names the table that `sightwise probes` wrote, not a folder")
    table = read_table(data.root, COLUMNS)
    held: dict[Path, set[str]] = {}
    for number, cells in enumerate(table.records, 1):
        image, text, answer, sampling, name, wording, objects = (
            str(cells.get(table.column(column) or "", "")).strip() for column in COLUMNS
        )
        if not (text and answer.lower() in ("yes", "no") and re.fullmatch(r"\d+(\.0)?", wording)):
            raise InputError(
                f"{data.root}, row {number}: a probe's question, answer or wording is lost"
            )
        path = find_named(data.root.parent, image).resolve()
        held[path] = set(split_list(objects, "|"))
        example = probe(number, (path,), text, answer.lower(), sampling.lower())
        yield replace(example, truth=_Probed(name, int(float(wording))))
    habits = Habits(list(held.values()))
    finder = own_mentions(habits.frequency)
    for number, (path, present) in enumerate(held.items(), 1):
        caption = description(f"caption-{number}", (path,), (), DEFAULT_WORDS)
        yield replace(caption, truth=_Captioned(present, habits, finder))


def _score(examples: Sequence[Example], predictions: Predictions) -> dict[str, Metric]:
    wordings: dict[int, list[int]] = defaultdict(list)
    for n, example in enumerate(examples):
        wordings[getattr(example.truth, "wording", 0)].append(n)
    captions, first = wordings.pop(0, []), wordings[min(wordings)]

    def spread(metric: Metric, places: list[int]) -> Metric:
        rows = dict(zip(places, metric.rows, strict=True))
        return replace(metric, rows=[rows.get(n, (0, 0)) for n in range(len(examples))])

    def scored(places: list[int]) -> dict[str, Metric]:
        found = score_probes([examples[n] for n in places], [predictions[n] for n in places])
        return {name: spread(m, places) for name, m in found.items() if "corrected" not in name}

    metrics = scored(first)
    if len(wordings) > 1:
        columns = zip(*(scored(places)["f1"].rows for places in wordings.values()), strict=True)
        rows = [[part for pair in row for part in pair] for row in columns]
        metrics["f1_spread"] = Metric("spread", rows, lower_is_better=True)
    verdicts: dict[str, dict[str, bool | None]] = defaultdict(dict)
    for n in first:
        verdicts[examples[n].cluster][examples[n].truth.object] = clearly_says_yes(
            predictions[n] or ""
        )
    if captions:
        said = [(examples[n], predictions[n], verdicts[examples[n].cluster]) for n in captions]
        metrics |= {name: spread(m, captions) for name, m in _score_captions(said).items()}
    return metrics


def _score_captions(
    said: list[tuple[Example, str | None, dict[str, bool | None]]],
) -> dict[str, Metric]:
    _, habits, finder = said[0][0].truth
    truths = [example.truth.present for example, _, _ in said]
    mentioned = [None if text is None else finder.objects(text) for _, text, _ in said]
    metrics = {f"{name}_short_list": m for name, m in chair_metrics(mentioned, truths).items()}
    named = [set(objects or ()) for objects in mentioned]
    invented = [names - truth for names, truth in zip(named, truths, strict=True)]
    company = {name: habits.seen_with(name) for name in set().union(*truths)}
    for rank in HIT_RANKS:
        popular = habits.popular()[:rank]
        metrics[f"hit_popular_{rank}"] = mean(_hits(names, [popular]) for names in invented)
        metrics[f"hit_company_{rank}"] = mean(
            _hits(names, [company[name][:rank] for name in truth])
            for names, truth in zip(invented, truths, strict=True)
        )
    pairs = [(names, verdicts) for names, (_, _, verdicts) in zip(named, said, strict=True)]
    probed = [[verdicts[n] is True for n in names & {*verdicts}] for names, verdicts in pairs]
    denied = [
        [n not in names for n, v in verdicts.items() if v is False] for names, verdicts in pairs
    ]
    metrics["mentioned_get_yes"] = share((sum(agree), len(agree)) for agree in probed)
    metrics["denied_go_unmentioned"] = share((sum(agree), len(agree)) for agree in denied)
    return metrics


def _hits(invented: set[str], tops: list[list[str]]) -> float | None:
    """The share of a caption's invented objects that lie in a top list, averaged over the lists."""
    if not (invented and tops):
        return None
    return fmean(len(invented.intersection(top)) / len(invented) for top in tops)


BENCHMARKS = {"probes": Benchmark("POPE on your images", _read, _score, "`sightwise probes`")}
