"""Read training rows, name the first bad one, and hold some images out."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from sightwise.core.errors import InputError
from sightwise.core.lists import split_list
from sightwise.core.notes import note
from sightwise.core.places import absolute
from sightwise.core.question import NO_IMAGE, Question
from sightwise.datasets.files import read_json
from sightwise.evals.loading import choice_named
from sightwise.grounding.frames import FOUR_NUMBERS
from sightwise.instructing.llava import read_samples
from sightwise.instructing.samples import Exchange, Sample
from sightwise.media.loading import load_media
from sightwise.runs.rows import table_rows
from sightwise.tables.reading import read_table

SHORT_WORDS = 6

_MOST_HELD_OUT = 200
_ROWS_NAMED = 5


def is_llava(path: Path) -> bool:
    if path.suffix.lower() == ".jsonl":
        return all(isinstance(item, dict) and "conversations" in item for item in read_json(path))
    return path.suffix.lower() == ".json"


def read(path: Path, images: Path | None) -> list[Sample]:
    samples = read_samples(path, images) if is_llava(path) else _from_table(path, images)
    for sample in samples:
        with naming(sample):
            for question, answer in sample.exchanges:
                Question((), question, sample.choices)
                if not answer:
                    raise InputError("the answer is empty, so there is nothing to learn")
            if sample.choices and sample.exchanges[0].answer not in sample.choices:
                raise InputError("the answer isn't one of its choices")
            if sample.rejected == sample.exchanges[-1].answer:
                raise InputError("the rejected answer is the same as the answer")
    return samples


def identify(samples: Sequence[Sample]) -> tuple[dict[Path, str], dict[str, str]]:
    """Each file's digest, so that no copy crosses the split, and each recording's kind."""
    digests, recordings = dict[Path, str](), dict[str, str]()
    for sample in samples:
        with naming(sample):
            for path in (path for path in sample.images if path not in digests):
                digests[path] = (media := load_media(path)).digest
                if media.document and media.document.pages > 1:
                    raise InputError(f"{path} has several pages; give each as an image")
                if media.recording:
                    recordings[media.digest] = media.kind
    return digests, recordings


def split(
    samples: Sequence[Sample], digests: dict[Path, str], share: float, seed: int
) -> tuple[list[Sample], list[Sample]]:
    """Rows to train on, and rows to hold out. Rows that share any image stay together."""
    if not 0 <= share < 1:
        raise InputError(f"held-out is {share}; use a share from 0 to under 1, or a file")
    keys = [[digests[path] for path in s.images] or [s.place] for s in samples]
    groups = DisjointSet(key for some in keys for key in some)
    for first, *others in keys:
        for other in others:
            groups.merge(first, other)
    roots = sorted({groups[some[0]] for some in keys})
    count = min(max(round(share * len(roots)), 1), _MOST_HELD_OUT) if share else 0
    if count >= len(roots):
        raise InputError("too few images to hold any out; add more, or give --held-out 0")
    drawn = set(random.Random(seed).sample(roots, count))
    sides: tuple[list[Sample], list[Sample]] = [], []
    for sample, some in zip(samples, keys, strict=True):
        sides[groups[some[0]] in drawn].append(sample)
    return sides


def apart_from(
    samples: Sequence[Sample], held_out: Sequence[Sample], digests: dict[Path, str]
) -> list[Sample]:
    unseen = {digests[path] for sample in held_out for path in sample.images}
    kept = [s for s in samples if not any(digests[path] in unseen for path in s.images)]
    if samples and not kept:
        raise InputError("every image is among the held-out ones, so none is left to train on")
    if len(kept) < len(samples):
        note(f"left out {len(samples) - len(kept)} rows whose images are held out")
    return kept


def is_short(answer: str) -> bool:
    return len(answer.split()) <= SHORT_WORDS


@contextmanager
def naming(sample: Sample) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{sample.place}: {error}") from None


def _answers(cell: object) -> tuple[str, ...]:
    """Short ones can be listed. In prose or a box, bars and brackets are just characters."""
    listed = split_list(cell, "|")
    is_one = isinstance(cell, str) and (FOUR_NUMBERS.search(cell) or not all(map(is_short, listed)))
    return (str(cell).strip(),) if is_one else listed


def _from_table(path: Path, images: Path | None) -> list[Sample]:
    table = read_table(path, ("question", "answer"))
    image, answer, rejected = (table.column(n) or "" for n in ("image", "answer", "rejected"))
    samples, unlabelled = [], []
    for number, row in enumerate(table_rows(table, (images or path.parent) / path.name).rows, 1):
        place = f"{path}, row {number}"
        if not (answers := _answers(row.cells.get(answer))):
            unlabelled.append(str(number))
            continue
        if image and not row.images:
            raise InputError(f"{place}: {NO_IMAGE}")
        worse = _answers(row.cells.get(rejected))[:1]
        if row.choices:
            answers, worse = (
                tuple(choice_named(text, row.choices, place) for text in some)
                for some in (answers, worse)
            )
        paths = tuple(map(absolute, row.images))
        exchange = Exchange(row.question.strip(), Counter(answers).most_common(1)[0][0])
        samples.append(
            Sample(paths, (exchange,), row.choices, "".join(worse), place=place, references=answers)
        )
    if not samples:
        raise InputError(f"{path} has no row with an answer")
    if unlabelled:
        named = ", ".join(unlabelled[:_ROWS_NAMED]) + ", ..." * (len(unlabelled) > _ROWS_NAMED)
        note(f"left out {len(unlabelled)} rows with no answer: row {named}")
    return samples
