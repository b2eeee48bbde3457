"""Train NExT-GPT's projections beside the adapter."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sightwise.core.digest import digest
from sightwise.core.errors import ModelError
from sightwise.engine.bridges import SIGNAL_TOKENS, Bridges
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
_CONDITIONING_WEIGHT = 4
"""A signal's error counts for so many tokens."""
_TARGETS_SURVEYED = 256


def store_targets(course: Course, features: FeatureStore) -> None:
    """What each decoder's own text encoder makes of the replies that start it."""
    for modality, name in course.decoders.items():
        from sightwise.engine.diffusion import load_pipeline

        pipeline = load_pipeline(pipeline_folder(name, modality))
        if not hasattr(pipeline, "text_encoder") or hasattr(pipeline, "text_encoder_2"):
            raise ModelError(f"{name} can't be a tuned decoder; pick one with one text encoder")
        for text in course.signalled(modality):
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
    targets = {
        modality: torch.stack(
            [
                learner.features[digest(modality, text)]["target"]
                for text in course.signalled(modality)[:_TARGETS_SURVEYED]
            ]
        )
        for modality in course.decoders
    }
    outputs = {m: {"decoder": course.decoders[m], "shape": t.shape[1:]} for m, t in targets.items()}
    width = learner.model.get_input_embeddings().weight.shape[1]
    bridges = Bridges(width, dict(sorted(inputs.items())), outputs)
    for modality, target in targets.items():
        projection: Any = bridges.outputs[modality]
        projection.usual = target.mean(0)
        projection.spread = (target - target.mean(0)).std().clamp(min=1e-3)
    return bridges.to(learner.device)


class Bridging(Supervised):
    """Cross-entropy, and the distance of each signal's projection from its text's encoding."""

    def __init__(self, learner: Learner, encoders: Mapping[str, Path]) -> None:
        super().__init__(learner)
        assert learner.bridges
        self._bridges, self._encoders = learner.bridges, encoders

    def parameters(self, rate: float) -> list[dict[str, Any]]:
        own = {"params": [*self._bridges.parameters()], "lr": _FASTER * rate}
        return [*super().parameters(rate), own]

    def loss(self, lessons: Sequence[Lesson]) -> Tensor:
        states = self.learner.states(lessons)
        loss = -self.learner.log_probabilities(lessons, states).sum()
        for modality, made, target in self._projected(lessons, states):
            loss = loss + _CONDITIONING_WEIGHT * self._error(modality, made, target)
        return loss

    @torch.no_grad()
    def changes(self, held_out: Sequence[Lesson]) -> Iterator[Change]:
        """Each output projection, given its own reply's states and given another's."""
        found = defaultdict(list)
        for row in rows_of(held_out):
            for modality, *pair in self._projected(row, self.learner.states(row)):
                found[modality].append(pair)
        for modality, pairs in sorted(found.items()):
            others = pairs[len(pairs) // 2 :] + pairs[: len(pairs) // 2]
            shuffled, right = (
                [
                    (float(self._error(modality, made, target)), 1)
                    for (made, _), (_, target) in zip(sources, pairs, strict=True)
                ]
                for sources in (others, pairs)
            )
            name = f"{modality} conditioning error, from shuffled states to the right ones"
            yield change(name, shuffled, right, range(len(pairs)))

    def save(self, folder: Path) -> None:
        """With the frozen encoders, so that the folder stands alone."""
        self._bridges.save(folder / BRIDGES)
        for name in self._bridges.inputs:
            shutil.copytree(self._encoders[name], folder / BRIDGES / name)

    def _projected(
        self, lessons: Sequence[Lesson], states: Sequence[Tensor]
    ) -> Iterator[tuple[str, Tensor, Tensor]]:
        lines: list[Line] = [line for lesson in lessons for line in lesson.lines]
        for line, own in zip(lines, states, strict=True):
            if line.signal and (modality := line.signal.modality) in self._bridges.outputs:
                target = self.learner.features[digest(modality, line.signal.text)]["target"]
                made = self._bridges.outputs[modality](own[-SIGNAL_TOKENS:])
                yield modality, made, target.to(made)

    def _error(self, modality: str, made: Tensor, target: Tensor) -> Tensor:
        """1 is what always giving the mean would get."""
        projection: Any = self._bridges.outputs[modality]
        error: Tensor = (((made - target) / projection.spread) ** 2).mean()
        return error
