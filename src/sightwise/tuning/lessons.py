"""From rows to tokens, grouped by image."""

import random
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, cast

from sightwise.core.chat import Chat, Turn
from sightwise.core.errors import InputError
from sightwise.core.media import Media
from sightwise.core.request import Request
from sightwise.core.signal import Modality, Signal
from sightwise.core.tasks import blocking
from sightwise.engine.bridges import signal_tokens
from sightwise.engine.prefixes import PrefixStore
from sightwise.engine.prompts import Prompter
from sightwise.instructing.samples import Sample
from sightwise.tuning.data import naming
from sightwise.tuning.features import FeatureStore
from sightwise.tuning.plan import ROW_TOKENS
from sightwise.tuning.trees import Tree
from sightwise.tuning.wording import Taught, taught_by


class Line(NamedTuple):
    """A whole prompt and its answer."""

    ids: Sequence[int]
    start: int
    """Where the answer starts. Targets go by position, since a token's id can also be padding."""
    images: int
    """How many of the lesson's it holds."""
    signal: Signal | None


@dataclass(frozen=True, eq=False)
class Lesson:
    """What is taught about some images in one sequence. Under DPO, its lines come in pairs."""

    images: tuple[str, ...]
    lines: list[Line]
    tokens: int
    searches: Sequence[Sample] = ()

    @cached_property
    def targets(self) -> int:
        return sum(len(line.ids) - line.start for line in self.lines)


class Writer:
    def __init__(
        self,
        prompter: Prompter,
        prompts: PrefixStore,
        stops: list[int],
        features: FeatureStore,
        digests: dict[Path, str],
    ) -> None:
        self._prompter, self._prompts = prompter, prompts
        self._features, self._digests = features, digests
        self._end = _end_token(prompter, stops)

    def lessons(self, samples: Sequence[Sample], *, dpo: bool = False) -> list[Lesson]:
        by_images = defaultdict(list)
        for sample in samples:
            images = tuple(self._digests[path] for path in sample.images)
            # Rows can share their images only where no text of theirs comes before the last.
            shares = images and sample.turns[0][0] == len(images)
            by_images[images, "" if shares else sample.place].append(sample)

        async def write() -> list[Lesson]:
            lessons: list[Lesson] = []
            for (images, _), group in by_images.items():
                texts = [self._features[digest]["text"] for digest in images]
                rows = [await self._lines(sample, texts, dpo) for sample in group]
                lessons += _grouped(images, rows)
            return lessons

        return blocking(write)()

    def with_images_swapped(self, lessons: Sequence[Lesson]) -> dict[Lesson, Lesson]:
        """Each with other images that take the same tokens, where there are such."""
        alike = defaultdict(list)
        for images in dict.fromkeys(lesson.images for lesson in lessons):
            alike[tuple(self._features[digest]["text"] for digest in images)].append(images)
        orders = (
            random.Random(0).sample(group, len(group)) for group in alike.values() if group[1:]
        )
        other = {images: order[n - 1] for order in orders for n, images in enumerate(order)}
        return {
            one: replace(one, images=other[one.images]) for one in lessons if one.images in other
        }

    async def _lines(self, sample: Sample, texts: list[str], dpo: bool) -> list[Line]:
        shown: tuple[Media, ...] = (None,) * len(texts)  # type: ignore[assignment]
        with naming(sample):
            taught = await taught_by(sample, shown, dpo=dpo)
            return [self._line(one, texts[: len(one.request.media)]) for one in taught]

    def _line(self, taught: Taught, texts: list[str]) -> Line:
        """The two are tokenized apart, as they are when the model answers."""
        request, answer, modality = taught
        tokenizer, prompt = self._prompter.tokenizer, self._prompts.tokenize(request, texts)
        space = " " * (not self._prompter.render(request)[-1].isspace())
        said = tokenizer(space + answer, add_special_tokens=False, split_special_tokens=True)
        closing = tokenizer.convert_tokens_to_ids(signal_tokens(modality)) if modality else []
        ids = [*prompt, *said.input_ids, *closing, self._end]
        if len(ids) > self._prompter.context:
            context = self._prompter.context
            raise InputError(f"it takes {len(ids):,} tokens, and the model reads {context:,}")
        signal = Signal(cast(Modality, modality), answer) if modality else None
        return Line(array("i", ids), len(prompt), len(texts), signal)


def _grouped(images: tuple[str, ...], rows: list[list[Line]]) -> Iterator[Lesson]:
    """One lesson, or several where an image has very many questions."""
    tree, lines = Tree(), list[Line]()
    for number, row in enumerate(rows, 1):
        for line in row:
            tree.add(line.ids)
        lines += row
        if number == len(rows) or len(tree.ids) - lines[0].start > ROW_TOKENS:
            yield Lesson(images, lines, len(tree.ids))
            tree, lines = Tree(), []


def _end_token(prompter: Prompter, stops: list[int]) -> int:
    """Of the tokens that end a reply, the one that the chat template writes after it."""
    mark = "\N{SNOWMAN}"
    chat = Chat((Turn("user", "?"), Turn("assistant", mark)))
    after = prompter.render(Request((), "?", chat=chat)).partition(mark)[2]
    written = prompter.tokenizer(after, add_special_tokens=False).input_ids
    return next((token for token in written if token in stops), stops[0])
