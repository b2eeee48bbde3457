"""Train NExT-GPT's projections beside the adapter."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from sightwise.core.digest import digest
from sightwise.core.errors import ModelError
from sightwise.engine.bridges import SIGNAL_TOKENS, Bridges, OutputProjection
from sightwise.engine.checkpoints import BRIDGES
from sightwise.models.decoders import pipeline_folder
from sightwise.tuning.changes import change
from sightwise.tuning.course import Course
from sightwise.tuning.features import FeatureStore
from sightwise.tuning.learner import Learner
from sightwise.tuning.lessons import Lesson, Line
from sightwise.tuning.objectives import Supervised, rows_of
from sightwise.tuning.results import Change

_FASTER = 2
"""The projections start from nothing, so they learn faster than the adapter."""
_EXAMPLES_SURVEYED = 256


def store_targets(course: Course, features: FeatureStore) -> None:
    """What each decoder's own text encoder makes of the replies that start it."""
    for modality, name in course.decoders.items():
        texts = [t for t in course.signalled(modality) if digest(modality, t) not in features]
        if not texts:
            continue
        from sightwise.engine.diffusion import load_pipeline

        pipeline = load_pipeline(pipeline_folder(name, modality))
        if not hasattr(pipeline, "text_encoder") or hasattr(pipeline, "text_encoder_2"):
            raise ModelError(f"{name} can't be a tuned decoder; pick one with one text encoder")
        for text in texts:
            words = pipeline.tokenizer(
                text, padding="max_length", truncation=True, return_tensors="pt"
            )
            with torch.no_grad():
                target = pipeline.text_encoder(words.input_ids.to(pipeline.device))[0][0]
            features[digest(modality, text)] = {"target": target.float()}
        load_pipeline.cache_clear()


def new_bridges(course: Course, learner: Learner) -> Bridges:
    sensed = (learner.features[one]["features"]["sensed"] for one in course.recordings)
    inputs = {name: states.shape[1] for one in sensed for name, states in one.items()}
    outputs = {}
    for modality, name in course.decoders.items():
        target = learner.features[digest(modality, course.signalled(modality)[0])]["target"]
        outputs[modality] = {"decoder": name, "shape": target.shape}
    width = learner.model.get_input_embeddings().weight.shape[1]
    return Bridges(width, dict(sorted(inputs.items())), outputs).to(learner.device)


class Bridging(Supervised):
    """The adapter, the signal tokens and the input projections, by cross-entropy."""

    def __init__(self, learner: Learner, encoders: Mapping[str, Path]) -> None:
        super().__init__(learner)
        assert learner.bridges
        self.bridges, self.encoders = learner.bridges, encoders

    def parameters(self, rate: float) -> list[dict[str, Any]]:
        own = {"params": [*self.bridges.inputs.parameters()], "lr": _FASTER * rate}
        return [*super().parameters(rate), own]

    def save(self, folder: Path) -> None:
        """With the frozen encoders, so that the folder stands alone."""
        self.bridges.save(folder / BRIDGES)
        for name in self.bridges.inputs:
            shutil.copytree(self.encoders[name], folder / BRIDGES / name)


class _Signalled(NamedTuple):
    modality: str
    text: str
    states: Tensor


class Conditioning(Bridging):
    """Then the output projections alone, from states that are now fixed, and so taken once."""

    def __init__(self, earlier: Bridging, lessons: Sequence[Lesson]) -> None:
        super().__init__(earlier.learner, earlier.encoders)
        self.signals = self._signals_in(lessons)
        for modality, examples in _by_modality(self.signals).items():
            some, projection = examples[:_EXAMPLES_SURVEYED], self._projection(modality)
            targets = torch.stack([*map(self._target, some)])
            projection.centre(torch.stack([one.states for one in some]), targets)

    def parameters(self, rate: float) -> list[dict[str, Any]]:
        return [{"params": [*self.bridges.outputs.parameters()], "lr": _FASTER * rate}]

    def weight(self, lesson: Lesson) -> int:
        return len(self.signals[lesson])

    def loss(self, lessons: Sequence[Lesson]) -> Tensor:
        signals = (one for lesson in lessons for one in self.signals[lesson])
        return torch.stack([self._error(one.states, one) for one in signals]).sum()

    @torch.no_grad()
    def changes(self, held_out: Sequence[Lesson]) -> Iterator[Change]:
        for modality, own in sorted(_by_modality(self._signals_in(held_out)).items()):
            shuffled, right = (
                [(float(self._error(a.states, b)), 1) for a, b in zip(given, own, strict=True)]
                for given in (own[len(own) // 2 :] + own[: len(own) // 2], own)
            )
            name = f"{modality} conditioning error, from shuffled states to the right ones"
            yield change(name, shuffled, right, range(len(own)))

    @torch.no_grad()
    def _signals_in(self, lessons: Sequence[Lesson]) -> dict[Lesson, list[_Signalled]]:
        def is_wanted(line: Line) -> bool:
            return bool(line.signal and line.signal.modality in self.bridges.outputs)

        found = defaultdict(list)
        for row in rows_of([one for one in lessons if any(map(is_wanted, one.lines))]):
            lines = [(lesson, line) for lesson in row for line in lesson.lines]
            for (lesson, line), states in zip(lines, self.learner.states(row), strict=True):
                if line.signal and is_wanted(line):
                    own = states[-SIGNAL_TOKENS:].to(torch.float32, copy=True)
                    found[lesson].append(_Signalled(line.signal.modality, line.signal.text, own))
        return found

    def _error(self, states: Tensor, wanted: _Signalled) -> Tensor:
        """1 is what always giving the mean would get."""
        projection = self._projection(wanted.modality)
        error: Tensor = (projection(states) - self._target(wanted)) / projection.spread
        return (error**2).mean()

    def _target(self, one: _Signalled) -> Tensor:
        target: Tensor = self.learner.features[digest(one.modality, one.text)]["target"]
        return target.to(self.learner.device)

    def _projection(self, modality: str) -> OutputProjection:
        return cast(OutputProjection, self.bridges.outputs[modality])


def _by_modality(signals: dict[Lesson, list[_Signalled]]) -> dict[str, list[_Signalled]]:
    found = defaultdict(list)
    for one in (one for some in signals.values() for one in some):
        found[one.modality].append(one)
    return found
