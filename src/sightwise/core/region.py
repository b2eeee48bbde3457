"""A place in an image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Box = tuple[float, float, float, float]
Size = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Region:
    label: str
    box: Box
    """Left, top, right and bottom, in pixels of the upright original."""
    score: float | None = None
    polygon: tuple[tuple[float, float], ...] | None = None
    image: int = 0
    """Which of the question's images, from 0."""
    page: int | None = None
    """In a document, from 1."""
    time: float | None = None
    """In a recording, in seconds. Speech has an empty box, and its words as the label."""

    @classmethod
    def from_fractions(
        cls, label: str, corners: Sequence[float], size: Size, score: float | None = None
    ) -> Region:
        """Orders the corners, and clips them to the image."""
        clipped = [min(max(corner, 0.0), 1.0) for corner in corners]
        left, right = sorted(round(x * size[0], 1) for x in clipped[::2])
        top, bottom = sorted(round(y * size[1], 1) for y in clipped[1::2])
        return cls(label, (left, top, right, bottom), score)

    @property
    def centre(self) -> tuple[float, float]:
        left, top, right, bottom = self.box
        return (left + right) / 2, (top + bottom) / 2

    @property
    def area(self) -> float:
        left, top, right, bottom = self.box
        return (right - left) * (bottom - top)

    def shared_area(self, other: Region) -> float:
        (left, top, right, bottom), (left2, top2, right2, bottom2) = self.box, other.box
        width, height = min(right, right2) - max(left, left2), min(bottom, bottom2) - max(top, top2)
        return max(width, 0) * max(height, 0) if self.image == other.image else 0

    def overlap(self, other: Region) -> float:
        """Intersection over union."""
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared) if shared else 0

    @classmethod
    def from_xywh(cls, label: str, box: Sequence[float]) -> Region:
        """From COCO's left, top, width and height."""
        left, top, width, height = box
        return cls(label, (left, top, left + width, top + height))

    def to_dict(self) -> dict[str, Any]:
        place = {"page": self.page, "time": self.time}
        return {
            "image": self.image,
            **{name: value for name, value in place.items() if value is not None},
            "label": self.label,
            "box": list(self.box),
            "score": None if self.score is None else round(self.score, 4),
            "polygon": [list(point) for point in self.polygon] if self.polygon else None,
        }
