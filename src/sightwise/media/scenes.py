"""Tell where a video cuts, and where its picture has changed enough for another look."""

import math
from typing import Any

import numpy as np

_EDGE = 32
_CUT = 0.08
_CUT_OVER_MOTION = 2.5
_CHANGED_PIXEL = 0.08
_CHANGED_SHARE = 0.01


class Cuts:
    def __init__(self, gap: float) -> None:
        """Within a scene, stills are at least `gap` seconds apart."""
        self.scene = -1
        self._gap = gap
        self._last = self._kept = np.full((_EDGE, _EDGE, 3), math.inf)
        self._kept_at = self._motion = 0.0

    def is_new(self, time: float, frame: Any) -> bool:
        small = frame.to_ndarray(width=_EDGE, height=_EDGE, format="rgb24", interpolation="AREA")
        small = small / 255
        jump = float(abs(small - self._last).mean())
        # A shaking camera changes every frame, so a cut must stand out from the motion before it.
        is_cut = jump > max(_CUT, _CUT_OVER_MOTION * self._motion)
        self._last, self._motion = small, (self._motion + min(jump, 2 * _CUT)) / 2
        changed = (abs(small - self._kept).max(2) > _CHANGED_PIXEL).mean()
        if not (is_cut or (changed > _CHANGED_SHARE and time >= self._kept_at + self._gap)):
            return False
        self.scene += is_cut
        self._kept, self._kept_at = small, time
        return True
