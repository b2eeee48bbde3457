"""VisionLLM's decoding: the reply's format is laid out as slots, which one pass fills at once.

Each object has a slot for its category token and, if wanted, one for each coordinate's location
token. A location token is an offset from the object's centre, in steps of its rough size.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sightwise.core.searches import MOST_NAMES, Search
from sightwise.engine.blocks import in_blocks
from sightwise.engine.proposals import CHANNELS, DESCRIPTION, WAVES, Proposer, Scene, waves

LOCATIONS = 129
SQUARE = 512, 512
"""Images are stretched to it first, so that no processor crops them."""

_KEY_WIDTH = 256
_SIDES = (math.pi, -math.pi / 2, 0, math.pi / 2)
_RADII = (0.2, 0.35, 0.5, 0.65)
_PULL = 8
"""Towards the rough box, so that training starts from there."""
_CLASS, _BOX, _OUTLINE = 0, 1, 3
_START, _OBJECT, _WORD, _SLOT = range(4)


class Query(NamedTuple):
    search: Search
    placed: Sequence[int] = ()
    """The objects that get slots for their coordinates."""


class Filled(NamedTuple):
    categories: Tensor  # [objects, 1 + names], where the first is none of them
    locations: Tensor  # [placed, 4 + 2 * points, LOCATIONS]


class Asked(NamedTuple):
    scene: Scene
    objects: Tensor
    queries: Sequence[Query]


class _Row:
    """Embeddings end to end, each with its position and with labels that decide what it sees."""

    def __init__(self) -> None:
        self.parts: list[Tensor] = []
        self.labels: list[tuple[int, int, int, int, int]] = []

    def add(self, part: Tensor, positions: Sequence[int], *labels: int, own: Any = None) -> slice:
        image, kind, query = labels
        owners = own or [-1] * len(part)
        self.parts.append(part)
        self.labels += [(p, image, kind, query, o) for p, o in zip(positions, owners, strict=True)]
        return slice(len(self.labels) - len(part), len(self.labels))

    def run(self, decoder: Any | None) -> Tensor:
        """Returns each token's last state beside its input: [tokens, 2 * width]."""
        inputs = torch.cat([part.float() for part in self.parts])
        hidden = torch.zeros_like(inputs)
        if decoder:
            labels = torch.tensor(self.labels, device=inputs.device)
            images = labels.split(labels[:, 1].unique(return_counts=True)[1].tolist())
            hidden = decoder(
                inputs_embeds=inputs[None].to(decoder.get_input_embeddings().weight.dtype),
                position_ids=labels[None, :, 0],
                use_cache=False,
                **in_blocks(decoder, [_mask(*labels.T) for labels in images]),
            )[0][0].float()
        both = torch.stack([hidden, inputs], 1)
        return nn.functional.layer_norm(both, both.shape[-1:]).flatten(1)


def _mask(position: Tensor, _: Tensor, kind: Tensor, query: Tensor, owner: Tensor) -> Tensor:
    """Objects see each other, words the words before, and slots both and their object's slots."""

    def same(label: Tensor) -> Tensor:
        return label[:, None] == label

    is_own = (kind == _WORD) | (kind == _SLOT) & same(owner)
    sees = (kind == _START) | (kind == _OBJECT) & ((kind == _SLOT)[:, None] | same(kind))
    return sees | same(query) & (position[:, None] >= position) & is_own


class Locator(nn.Module):
    def __init__(self, patch_width: int, width: int) -> None:
        super().__init__()
        self.sizes = {"patch_width": patch_width, "width": width}
        self.proposer = Proposer(patch_width)
        self.object_in = _mlp(DESCRIPTION + 8 * WAVES, width, width)
        self.point_in = _mlp(2 * CHANNELS * len(_RADII) + 2 * WAVES, _KEY_WIDTH, width)
        self.slot_tokens = nn.Embedding(5, width)
        self.category_tokens = nn.Parameter(0.1 * torch.randn(MOST_NAMES, width))
        self.none_token = nn.Parameter(torch.zeros(1, _KEY_WIDTH))
        self.offsets = nn.Buffer(torch.linspace(-1, 1, LOCATIONS), persistent=False)
        self.location_tokens = nn.Parameter(waves(self.offsets[:, None] * math.pi))
        self.name_out = nn.Linear(2 * width, _KEY_WIDTH, bias=False)
        self.class_out = _mlp(2 * width, _KEY_WIDTH, _KEY_WIDTH)
        self.location_out = _mlp(2 * width, _KEY_WIDTH, 2 * WAVES)
        nn.init.normal_(self.name_out.weight, std=2 / math.sqrt(width))  # Names start far apart.
        nn.init.zeros_(self.class_out[-1].weight)
        for first in (self.name_out, self.class_out[0], self.location_out[0]):
            nn.init.zeros_(first.weight[:, :width])  # So that the layers can join in later.

    def forward(
        self, decoder: Any, tokenizer: Any, images: Sequence[Asked], *, layers: bool = True
    ) -> list[Filled]:
        """One for each query, in order. A warm-up leaves out the language model's layers."""

        def words(text: str) -> Tensor:
            ids = tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids
            found: Tensor = decoder.get_input_embeddings()(self.offsets.new_tensor(ids).long())
            return found

        row, spans = _Row(), []
        for n, (scene, boxes, queries) in enumerate(images):
            objects = self.object_in(torch.cat([scene.inside(boxes), waves(boxes * math.pi)], 1))
            row.add(words("\n")[:1], [0], n, _START, -1)
            row.add(objects, [1] * len(boxes), n, _OBJECT, -1)
            for q, (search, placed) in enumerate(queries):
                names = [
                    torch.cat([words(f" {name}"), category[None]])
                    for name, category in zip(search.names, self.category_tokens, strict=False)
                ]
                at, written = 2, []
                for part in (words("Find"), *names, words(f". {search.form}")):
                    written.append(row.add(part, range(at, at := at + len(part)), n, _WORD, q))
                asking = objects + self.slot_tokens.weight[_CLASS]
                every = range(len(boxes))
                classes = row.add(asking, [at] * len(boxes), n, _SLOT, q, own=every)
                slots, prior = self._slots(scene, boxes[list(placed)], search)
                slots = (slots + objects[list(placed), None]).flatten(0, 1)
                owners = [number for number in placed for _ in prior]
                places = row.add(slots, [at + 1] * len(slots), n, _SLOT, q, own=owners)
                spans.append((written[1:-1], classes, places, prior))
        states = row.run(decoder if layers else None)
        return [self._read(states, *parts) for parts in spans]

    def places(self, boxes: Tensor, locations: Tensor) -> Tensor:
        """From location tokens' logits to fractions of the image: [boxes, coordinates]."""
        centres, sizes = _frames(boxes, locations.shape[1])
        return centres + sizes * self.offsets[locations.argmax(-1)]

    def offsets_of(self, boxes: Tensor, places: Tensor) -> Tensor:
        centres, sizes = _frames(boxes, places.shape[1])
        return ((places - centres) / sizes).clamp(-1, 1)

    def _slots(self, scene: Scene, boxes: Tensor, search: Search) -> tuple[Tensor, Tensor]:
        """x and y by turns, each shown what lies along its ray. Also where each is expected."""
        angles = boxes.new_tensor([*_SIDES, *(angle for angle in search.angles for _ in "xy")])
        axes = torch.arange(len(angles), device=boxes.device) % 2
        kinds = axes + torch.where(torch.arange(len(angles)) < 4, _BOX, _OUTLINE).to(axes)
        rays = torch.stack([angles.cos(), angles.sin()], 1)  # [slots, 2]
        along = (rays[:, None] * boxes.new_tensor(_RADII)[:, None]).flatten(0, 1)
        centres, sizes = _frames(boxes, 2)
        seen = scene.at(centres[:, None] + sizes[:, None] * along)
        seen = seen.reshape(len(boxes), len(angles), 2 * CHANNELS * len(_RADII))
        codes = waves(angles[:, None]).expand(len(boxes), -1, -1)
        slots = self.point_in(torch.cat([seen, codes], -1)) + self.slot_tokens(kinds)
        return slots, rays.gather(1, axes[:, None]) / 2

    def _read(
        self, states: Tensor, names: list[slice], classes: slice, places: slice, prior: Tensor
    ) -> Filled:
        # A category token's logit comes from the name before it, so any name can take any token.
        keys = self.name_out(torch.stack([states[span][:-1].mean(0) for span in names]))
        categories = self.class_out(states[classes]) @ torch.cat([self.none_token, keys]).T
        locations = self.location_out(states[places]) @ self.location_tokens.T
        locations = locations.float().view(-1, len(prior), LOCATIONS)
        return Filled(categories.float() / 4, locations - _PULL * (self.offsets - prior).abs())


def _frames(boxes: Tensor, coordinates: int) -> tuple[Tensor, Tensor]:
    centres, sizes = (
        (boxes[:, :2] + boxes[:, 2:]) / 2,
        (boxes[:, 2:] - boxes[:, :2]).clamp(min=0.01),
    )
    return centres.repeat(1, coordinates // 2), sizes.repeat(1, coordinates // 2)


def _mlp(before: int, between: int, after: int) -> Any:
    return nn.Sequential(nn.Linear(before, between), nn.GELU(), nn.Linear(between, after))
