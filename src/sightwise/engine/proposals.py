"""VisionLLM's image tokenizer: from a grid of patches to a few objects, each with a rough box."""

from dataclasses import dataclass
from math import isqrt

import torch
from PIL.Image import Image, Resampling
from torch import Tensor, nn
from torchvision.ops import nms, roi_align
from torchvision.transforms.functional import pil_to_tensor

CHANNELS = 128
WAVES = 8

_MOST_OBJECTS = 32
_LEAST_SCORE = 0.12
_SAME_OBJECT = 0.45
_CELLS = 3
_COLOUR_GRID = 32, 32


@dataclass(frozen=True)
class Scene:
    """All that is computed once for an image. Places are fractions of it."""

    maps: Tensor  # [1, 2 * CHANNELS, side, side]
    scores: Tensor  # [side * side], as logits
    boxes: Tensor  # [side * side, 4]

    def objects(self) -> Tensor:
        """The likely boxes, best first. There is always one."""
        boxes, chances = self.boxes.detach().clamp(0, 1), self.scores.detach().sigmoid()
        kept = nms(boxes, chances, _SAME_OBJECT)[:_MOST_OBJECTS]
        return boxes[kept[: max(1, int((chances[kept] >= _LEAST_SCORE).sum()))]]

    def inside(self, boxes: Tensor) -> Tensor:
        """[boxes, 4] -> [boxes, DESCRIPTION]"""
        cells: Tensor = roi_align(self.maps, [boxes], _CELLS, self.maps.shape[-1], 2, aligned=True)
        return cells.flatten(1)

    def at(self, points: Tensor) -> Tensor:
        """[rows, points, 2] -> [rows, points, 2 * CHANNELS]"""
        seen = nn.functional.grid_sample(self.maps, 2 * points[None] - 1, align_corners=False)
        return seen[0].permute(1, 2, 0)


DESCRIPTION = 2 * CHANNELS * _CELLS**2


class Proposer(nn.Module):
    def __init__(self, patch_width: int) -> None:
        super().__init__()
        self.squeeze = nn.Sequential(nn.LayerNorm(patch_width), nn.Linear(patch_width, CHANNELS))
        self.colour = nn.Sequential(nn.Conv2d(3, CHANNELS, 1), nn.GELU())
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.GroupNorm(8, CHANNELS),
                nn.GELU(),
                nn.Conv2d(CHANNELS, CHANNELS, 3, padding=reach, dilation=reach),
            )
            for reach in (1, 2, 4, 1)
        )
        self.norm = nn.GroupNorm(8, CHANNELS)
        self.head = nn.Conv2d(CHANNELS, 5, 1)

    def forward(self, patches: Tensor, colours: Tensor) -> Scene:
        """[1, patches, width], row by row, after any class or register tokens."""
        side = isqrt(patches.shape[1])
        own = self.squeeze(patches[:, -side * side :].float()).mT.unflatten(2, (side, side))
        own = around = own + self.colour(nn.functional.adaptive_avg_pool2d(colours, side))
        for block in self.blocks:
            around = around + block(around)
        around = self.norm(around)
        said = self.head(around)[0].flatten(1).T.float() - 2  # Start small and unsure.
        centres, reach = cell_centres(side, patches.device), said[:, 1:].sigmoid()
        boxes = torch.cat([centres - reach[:, :2], centres + reach[:, 2:]], 1)
        return Scene(torch.cat([own, around], 1).float(), said[:, 0], boxes)


def colours_of(image: Image) -> Tensor:
    """[1, 3, rows, columns], for the proposer: an encoder such as DINOv2 is nearly colour-blind."""
    small = pil_to_tensor(image.resize(_COLOUR_GRID, Resampling.BOX))
    found: Tensor = (small[None] - 127.5) / 32
    return found


def cell_centres(side: int, device: torch.device) -> Tensor:
    steps = (torch.arange(side, device=device) + 0.5) / side
    return torch.cartesian_prod(steps, steps).flip(1)


def waves(angles: Tensor) -> Tensor:
    """[..., n] -> [..., 2 * WAVES * n]. Near values get near codes."""
    turns = (angles[..., None] * torch.arange(1, WAVES + 1, device=angles.device)).flatten(-2)
    return torch.cat([turns.sin(), turns.cos()], -1)
