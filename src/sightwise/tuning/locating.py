"""The losses that teach category and location tokens."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torchvision.ops import box_area, box_iou, generalized_box_iou_loss

from sightwise.core.region import Box
from sightwise.engine.checkpoints import LOCATOR
from sightwise.engine.locator import Asked, Filled, Locator, Query
from sightwise.engine.locator_runner import WEIGHTS
from sightwise.engine.proposals import Scene, cell_centres
from sightwise.instructing.samples import Sample
from sightwise.tuning.learner import Learner
from sightwise.tuning.lessons import Lesson
from sightwise.tuning.objectives import Supervised

_WARM_RATE = 1.5e-3

_USUAL_TOKENS = 200
_MATCH = 0.5
_MOST_PLACED = 4
_MOST_OUTLINED = 1
_SPREAD = 0.02
"""Of a location's target over its neighbours, in the object's size."""
_JITTER = 0.05


def search_lessons(samples: Sequence[Sample], digests: dict[Path, str]) -> list[Lesson]:
    by_image = defaultdict(list)
    for sample in (sample for sample in samples if sample.search):
        by_image[digests[sample.images[0]]].append(sample)
    return [Lesson((image,), [], _USUAL_TOKENS, group) for image, group in by_image.items()]


def new_locator(learner: Learner, lesson: Lesson, base: Path) -> Locator:
    """It continues from the base model's, if that has one."""
    patches = learner.features[lesson.images[0]]["features"]["patches"]
    locator = Locator(patches.shape[-1], learner.model.get_input_embeddings().embedding_dim)
    if (base / LOCATOR).is_dir():
        load_model(locator, base / LOCATOR / WEIGHTS)
    return locator.to(learner.device)


class Locating(Supervised):
    """Searches, and any other rows as usual.

    Without `layers`, the new weights learn alone, at a small part of the cost.
    """

    def __init__(self, learner: Learner, locator: Locator, tokenizer: Any, *, layers: bool) -> None:
        super().__init__(learner)
        self.locator, self._tokenizer, self._layers = locator, tokenizer, layers

    def parameters(self, rate: float) -> list[dict[str, Any]]:
        own = {"params": [*self.locator.parameters()], "lr": rate if self._layers else _WARM_RATE}
        return [own, *(super().parameters(rate) if self._layers else ())]

    def weight(self, lesson: Lesson) -> int:
        return 1

    def loss(self, lessons: Sequence[Lesson]) -> Tensor:
        losses = [Supervised.loss(self, [one]) / one.targets for one in lessons if one.lines]
        searched, images = [lesson for lesson in lessons if lesson.searches], []
        for lesson in searched:
            stored = self.learner.features[lesson.images[0]]["features"]
            seen = (stored[name].to(self.learner.device) for name in ("patches", "colours"))
            with self.learner.autocast():
                scene = self.locator.proposer(*seen)
            truth = scene.boxes.new_tensor(known := _boxes(lesson)).view(-1, 4)
            losses.append(_proposal_loss(scene, truth))
            queries = [_query(sample, known) for sample in lesson.searches]
            images.append(Asked(scene, _objects(scene, truth), queries))
        if images:
            with self.learner.autocast():
                decoder = self.learner.family.decoder
                filled = iter(self.locator(decoder, self._tokenizer, images, layers=self._layers))
        for lesson, image in zip(searched, images, strict=True):
            for sample, query in zip(lesson.searches, image.queries, strict=True):
                loss = self._slot_loss(next(filled), sample, query, image.objects, _boxes(lesson))
                losses.append(loss / len(image.queries))
        return torch.stack(losses).sum()

    def save(self, folder: Path) -> None:
        (folder / LOCATOR).mkdir()
        config = {"model_type": LOCATOR} | self.locator.sizes
        (folder / LOCATOR / "config.json").write_text(json.dumps(config))
        save_model(self.locator, str(folder / LOCATOR / WEIGHTS))

    def _slot_loss(
        self, filled: Filled, sample: Sample, query: Query, boxes: Tensor, known: list[Box]
    ) -> Tensor:
        found = {known.index(region.box): region for region in sample.found}
        names = query.search.names
        categories = [
            1 + names.index(found[n].label) if n in found else 0 for n in range(len(boxes))
        ]
        loss = cross_entropy(
            filled.categories, boxes.new_tensor(categories).long(), reduction="sum"
        )
        if not query.placed:
            return loss
        regions = [found[n] for n in query.placed]
        places = [[*r.box, *(part for point in r.polygon or () for part in point)] for r in regions]
        offsets = self.locator.offsets_of(boxes[list(query.placed)], boxes.new_tensor(places))
        nearness = -(((self.locator.offsets - offsets[..., None]) / _SPREAD) ** 2) / 2
        located = cross_entropy(filled.locations.flatten(0, 1), nearness.softmax(-1).flatten(0, 1))
        return loss / math.sqrt(len(found)) + located


def _boxes(lesson: Lesson) -> list[Box]:
    return list({region.box: None for sample in lesson.searches for region in sample.found})


def _query(sample: Sample, known: list[Box]) -> Query:
    assert sample.search
    drawn = torch.randperm(len(sample.found))[
        : _MOST_OUTLINED if sample.search.points else _MOST_PLACED
    ]
    return Query(sample.search, [known.index(sample.found[n].box) for n in drawn])


def _objects(scene: Scene, truth: Tensor) -> Tensor:
    """A rough box for each true one, in order, and then the proposals that are something else."""
    proposed = scene.objects()
    if not len(truth):
        return proposed
    overlaps, nearest = box_iou(truth, proposed).max(1)
    sizes = (truth[:, 2:] - truth[:, :2]).repeat(1, 2)
    jittered = truth + _JITTER * sizes * torch.randn_like(truth)
    is_found = overlaps >= _MATCH
    is_other = torch.ones(len(proposed), dtype=torch.bool, device=truth.device)
    is_other[nearest[is_found]] = False
    return torch.cat(
        [torch.where(is_found[:, None], proposed[nearest], jittered), proposed[is_other]]
    )


def _proposal_loss(scene: Scene, truth: Tensor) -> Tensor:
    """Each cell answers for the box whose middle it is most nearly in, as in FCOS."""
    wanted, loss = torch.zeros_like(scene.scores), scene.scores.new_zeros(())
    if len(truth):
        side = scene.maps.shape[-1]
        sizes = (truth[:, 2:] - truth[:, :2]).clamp(min=2 / side)
        away = cell_centres(side, truth.device)[:, None] - (truth[:, :2] + truth[:, 2:]) / 2
        nearness = (-((away / sizes / 0.25) ** 2).sum(-1)).exp()  # [cells, boxes]
        wanted, owners = (nearness / nearness.amax(0) - 1e-3 * box_area(truth)).clamp(min=0).max(1)
        shares = wanted / nearness.sum(0)[owners] * nearness.amax(0)[owners]
        loss = 2 * (generalized_box_iou_loss(scene.boxes, truth[owners]) * shares).sum()
    misses = binary_cross_entropy_with_logits(scene.scores, wanted, reduction="none")
    focus = (scene.scores.sigmoid() - wanted) ** 2
    return (loss + (misses * focus).sum()) / max(len(truth), 1)
