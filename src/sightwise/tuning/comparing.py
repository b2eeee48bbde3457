"""Have the model answer the held-out rows before and after, as two stored evaluations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from sightwise.core.region import Region
from sightwise.core.settings import Settings
from sightwise.datasets.benchmark import Benchmark, Example, Predictions, Task, each
from sightwise.datasets.labelled import credit
from sightwise.datasets.regions import BENCHMARKS
from sightwise.evals.evaluating import evaluate_dataset
from sightwise.evals.loading import Dataset
from sightwise.evals.stored import Result
from sightwise.grounding.frames import FOUR_NUMBERS, Frame
from sightwise.instructing.samples import Sample
from sightwise.media.loading import load_image
from sightwise.media.pictures import size_of
from sightwise.runs.runner import Progress
from sightwise.scoring.captions import Corpus
from sightwise.scoring.metric import Metric, mean
from sightwise.scoring.treebank import tokenize
from sightwise.tuning.course import Course
from sightwise.tuning.data import is_short
from sightwise.tuning.wording import is_as_typed

_SPARE_TOKENS = 24
_CHARACTERS_PER_TOKEN = 2
_ANY_SIZE = 1008, 1008


async def before_and_after(
    course: Course,
    origin: Path,
    models: Sequence[str],
    settings: Settings,
    progress: Progress,
) -> list[Result]:
    held_out, frame = course.held_out, course.frame
    examples = [_referring(n, sample) for n, sample in enumerate(held_out, 1) if _refers(sample)]
    benchmark = BENCHMARKS["refcoco"]
    if not examples:
        examples = [_asking(n, s) for n, s in enumerate(held_out, 1) if not s.search]
        benchmark = Benchmark("", lambda *_: (), partial(_score, frame), mixes_text=True)
    if not examples:
        return []
    benchmark = replace(benchmark, title=f"{origin.name}, held out")
    dataset = Dataset("heldout", benchmark, "", str(origin.resolve()), examples)
    longest = max(len(answer) for example in examples for answer in example.answers)
    settings = replace(settings, max_tokens=longest // _CHARACTERS_PER_TOKEN + _SPARE_TOKENS)
    results = []
    for model in models:
        own = replace(settings, roles={"detector": model} if examples[0].task == "refer" else {})
        results += await evaluate_dataset(dataset, ["direct"], [model], own, progress=progress)
    return results


def _refers(sample: Sample) -> bool:
    search = sample.search
    return bool(search and not search.points and len(search.names) == len(sample.found) == 1)


def _referring(number: int, sample: Sample) -> Example:
    ((label, fractions),) = ((region.label, region.box) for region in sample.found)
    box = list(Region.from_fractions("", fractions, size_of(load_image(sample.images[0]))).box)
    return Example(str(number), sample.images, label, (str(box),), task="refer", truth=box)


def _asking(number: int, sample: Sample) -> Example:
    """Of a conversation, the first turn."""
    files, question, answer, _ = sample.turns[0]
    task: Task = "prose" if is_as_typed(sample, answer) else "answer"
    answers = sample.references or (answer,)
    return Example(str(number), sample.images[:files], question, answers, sample.choices, task=task)


def _score(
    frame: Frame | None, examples: Sequence[Example], said: Predictions
) -> dict[str, Metric]:
    """Short answers and boxes are right or wrong, and prose is scored by its words."""

    def is_placed(example: Example) -> bool:
        return bool(frame and FOUR_NUMBERS.search(example.answers[0]))

    def right(text: object, example: Example) -> float:
        if not (frame and is_placed(example)):
            return credit(text, example)
        found, truth = (frame.read(str(one), "", _ANY_SIZE) for one in (text, example.answers[0]))
        hits = sum(any(box.overlap(other) >= 0.5 for other in found) for box in truth)
        return hits / max(len(truth), len(found))

    is_exact = [bool(e.choices or is_short(e.answers[0]) or is_placed(e)) for e in examples]
    rights = zip(each(right, examples, said), is_exact, strict=True)
    metrics = {"accuracy": mean(score if exact else None for score, exact in rights)}
    if all(is_exact):
        return metrics
    texts = [tokenize(str(text or "")) for text in said]
    corpus = Corpus(texts, [[*map(tokenize, example.answers)] for example in examples])
    overlaps = zip(corpus.rouge_l(), is_exact, strict=True)
    prose = {"rouge_l": mean(None if exact else score for score, exact in overlaps)}
    return metrics | prose if any(is_exact) else prose
