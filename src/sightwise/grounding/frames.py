"""Ask a vision-language model for boxes, in the frame that it was trained on."""

import re
from dataclasses import dataclass

from sightwise.core.region import Box, Region, Size

_ASK_GRID = (
    "Find every {phrase} in the image. Reply with a JSON list of boxes, each "
    '{{"{key}": [{order}]}}, {scale}. Reply with [] if there is none.'
)
_NUMBER = r"(-?\d+(?:\.\d+)?)"
FOUR_NUMBERS = re.compile(r"[\[(]\s*" + r"[\s,()]+".join([_NUMBER] * 4) + r"\s*[\])]")
_FOUR_TOKENS = re.compile(r"<loc(\d{4})>" * 4)
_PATCH = 28
_LONGEST_EDGE = 36 * _PATCH


@dataclass(frozen=True)
class Frame:
    scale: int | None = 1000
    """What stands for the image's full width or height. None means pixels."""
    y_first: bool = False
    key: str = "bbox_2d"
    wording: str = _ASK_GRID

    def prompt(self, phrase: str) -> str:
        order = "ymin, xmin, ymax, xmax" if self.y_first else "xmin, ymin, xmax, ymax"
        scale = f"scaled from 0 to {self.scale}" if self.scale else "in pixels"
        return self.wording.format(phrase=phrase, key=self.key, order=order, scale=scale)

    def shown_size(self, size: Size) -> Size | None:
        """For a frame in pixels: a size that neither Qwen's processor nor Claude would change."""
        if self.scale:
            return None
        shrink = min(1, _LONGEST_EDGE / max(size))
        width, height = (max(2, round(edge * shrink / _PATCH)) * _PATCH for edge in size)
        return width, height

    def write(self, fractions: Box, size: Size) -> str:
        whole = self.shown_size(size) or (self.scale or 1,) * 2
        left, top, right, bottom = (
            round(min(max(part, 0), 1) * whole[n % 2]) for n, part in enumerate(fractions)
        )
        return str([top, left, bottom, right] if self.y_first else [left, top, right, bottom])

    def read(self, text: str, label: str, size: Size) -> list[Region]:
        width, height = self.shown_size(size) or (self.scale or 1,) * 2
        regions = []
        for found in _FOUR_TOKENS.findall(text) or FOUR_NUMBERS.findall(text):
            a, b, c, d = map(float, found)
            left, top, right, bottom = (b, a, d, c) if self.y_first else (a, b, c, d)
            corners = left / width, top / height, right / width, bottom / height
            regions.append(Region.from_fractions(label, corners, size))
        return regions


def frame_of(family: str) -> Frame:
    """By the model's type or API name, and never by the values that it gives."""
    name = re.sub(r"[\W_]", "", family.lower())
    if "paligemma" in name:
        return Frame(1024, y_first=True, wording="detect {phrase}")
    if "gemini" in name:
        return Frame(y_first=True, key="box_2d")
    if "qwen25" in name or "claude" in name:
        return Frame(None)
    return Frame()
