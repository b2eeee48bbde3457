"""From a benchmark's name or a labelled table to a sample of examples."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from sightwise.core.bulk import in_bulk
from sightwise.core.errors import InputError, SightwiseError, one_line
from sightwise.core.lists import split_list
from sightwise.core.notes import note
from sightwise.core.places import PathLike as PathLike
from sightwise.core.places import absolute, to_path
from sightwise.datasets.benchmark import Benchmark, Example
from sightwise.datasets.files import Data, MissingDataError
from sightwise.datasets.labelled import score_labelled
from sightwise.datasets.registry import BENCHMARKS, plain_name
from sightwise.runs.fetching import MISSING, stamp
from sightwise.runs.rows import table_rows
from sightwise.scoring.answers import chosen, plain_form
from sightwise.tables.frames import Frame, is_frame, scan_frame
from sightwise.tables.reading import Scan, read_table

_FEWEST_TO_SPLIT = 3
_LABELLED = ("question", "answer")


@dataclass(frozen=True)
class Dataset:
    name: str
    benchmark: Benchmark
    split: str
    origin: str
    examples: list[Example]
    unsampled: frozenset[str] = frozenset()
    """The ids that the limit left out."""

    def check_images(self) -> None:
        """One missing image fails its own rows, and all of them are a mistake."""
        paths = {path for example in self.examples for path in example.images}
        if paths and all(stamp((path,)) == MISSING for path in paths):
            source = f"; get them from {self.benchmark.source}" if self.benchmark.source else ""
            raise MissingDataError(f"found none of the images, such as {min(paths)}{source}")


@in_bulk()
def load(
    target: PathLike | Frame,
    data: PathLike | None = None,
    split: str | None = None,
    limit: int | None = None,
    seed: int = 0,
) -> Dataset:
    if limit is not None and limit < 1:
        raise InputError(f"limit is {limit}; use a number above 0")
    path = Path("table") if is_frame(target) else to_path(cast(PathLike, target))
    if is_frame(target) or path.suffix not in ("", ".py"):
        if data or split:
            raise InputError("--data and --split go with a benchmark's name, not with a table")
        name, origin = plain_name(path.stem) or "table", str(path.resolve())
        table = scan_frame(target, _LABELLED) if is_frame(target) else read_table(path, _LABELLED)
        benchmark = _labelled(path.name, table, path)
    else:
        benchmark = BENCHMARKS.find(str(path) if path.suffix else plain_name(str(target)))
        name = plain_name(path.stem)
        origin = "Hugging Face" if data is None else str(Path(data).resolve())
    splits = {each.lower(): each for each in benchmark.splits}
    if (split := splits.get((split or benchmark.splits[0]).lower())) is None:
        raise InputError(f"{name}'s splits are: {', '.join(benchmark.splits) or 'none'}")
    examples = _read(name, benchmark, None if data is None else Path(data).expanduser(), split)
    kept = sample(examples, limit, seed) if limit else examples
    unsampled = frozenset({e.id for e in examples} - {e.id for e in kept} if limit else ())
    return Dataset(name, benchmark, split, origin, kept, unsampled)


def load_answerable(target: PathLike | Frame, data: PathLike | None, limit: int | None) -> Dataset:
    dataset = load(target, data, limit=limit)
    if any(example.task not in ("answer", "brief") for example in dataset.examples):
        raise InputError(f"{dataset.name} doesn't ask for short answers; give a table that does")
    dataset.check_images()
    return dataset


def split_by_image(dataset: Dataset, share: float) -> tuple[Dataset, Dataset]:
    """That share of the images, drawn with a fixed seed, and the rest."""
    clusters = sorted({example.cluster for example in dataset.examples})
    if len(clusters) < _FEWEST_TO_SPLIT:
        raise InputError(f"it takes labelled rows on {_FEWEST_TO_SPLIT} images or more")
    drawn = set(random.Random(0).sample(clusters, round(share * len(clusters))))
    first, rest = (
        replace(dataset, examples=[e for e in dataset.examples if (e.cluster in drawn) == wanted])
        for wanted in (True, False)
    )
    return first, rest


def id_text(cell: object) -> str:
    """pandas and spreadsheets write the id 7 as 7.0."""
    text = "" if cell is None else str(cell).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def sample(examples: list[Example], limit: int, seed: int) -> list[Example]:
    """Whole images in a seeded order, and part of one more only if no whole one fits."""
    clusters = defaultdict(list)
    for number, example in enumerate(examples):
        clusters[example.cluster].append(number)
    kept: list[int] = []
    passed: list[int] = []
    for cluster in random.Random(seed).sample(list(clusters.values()), len(clusters)):
        (kept if len(kept) + len(cluster) <= limit else passed).extend(cluster)
    return [examples[number] for number in sorted([*kept, *passed][:limit])]


def _read(name: str, benchmark: Benchmark, folder: Path | None, split: str) -> list[Example]:
    where = f"; get {name}'s files from {benchmark.source}" if benchmark.source else ""
    try:
        if folder:
            examples = list(benchmark.read(Data(folder), split))
        elif benchmark.hub:
            examples = list(benchmark.hub(split))
        else:
            raise MissingDataError(f"{name} isn't loaded from Hugging Face")
    except MissingDataError as error:
        hint = "" if folder else f", so give --data{_expected_files(benchmark, split)}"
        raise MissingDataError(f"{error}{hint}{where}") from None
    except SightwiseError:
        raise
    except Exception as error:
        raise InputError(f"{name}'s data isn't in its format ({one_line(error)}){where}") from error
    if not examples:
        raise InputError(f"{name}'s data holds no questions{where}")
    ((id, count),) = Counter(example.id for example in examples).most_common(1)
    if count > 1:
        raise InputError(f"{count} of {name}'s questions have the id {id!r}; give each its own")
    return examples


def _expected_files(benchmark: Benchmark, split: str) -> str:
    """A reader names what it needs when it is shown an empty folder."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as empty:
        try:
            list(benchmark.read(Data(Path(empty)), split))
        except MissingDataError as error:
            return f" a folder with {' and '.join(error.names)}"
        except Exception:
            pass  # A user's reader may fail in any way.
    return ""


def _labelled(title: str, table: Scan, path: Path) -> Benchmark:
    examples = list(_table_examples(table, path))
    return Benchmark(title, lambda *_: examples, score_labelled, hub=lambda _: examples)


def _table_examples(table: Scan, path: Path) -> Iterator[Example]:
    answer, category, id = (table.column(name) or "" for name in ("answer", "category", "id"))
    id = id or table.column("question_id") or ""
    unlabelled = 0
    for number, row in enumerate(table_rows(table, path).rows, 1):
        if not (answers := split_list(row.cells.get(answer), "|")):
            unlabelled += 1
            continue
        if row.choices:
            answers = tuple(
                choice_named(text, row.choices, f"{path}, row {number}") for text in answers
            )
        own, kind = (next(iter(split_list(row.cells.get(c), "")), "") for c in (id, category))
        images = tuple(map(absolute, row.images))
        yield Example(id_text(own) or str(number), images, row.question, answers, row.choices, kind)
    if unlabelled:
        note(f"left out {unlabelled} rows with no answer")


def choice_named(answer: str, choices: tuple[str, ...], place: str) -> str:
    alike = [choice for choice in choices if plain_form(choice) == plain_form(answer)]
    if found := alike[0] if len(alike) == 1 else chosen(answer, choices):
        return found
    raise InputError(f"{place}: the answer {answer!r} is neither one of its choices nor a letter")
