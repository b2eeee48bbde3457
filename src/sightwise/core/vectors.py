"""Embeddings as the text of a reply, so that they are cached like any other."""

from __future__ import annotations

import base64
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

VECTORS = "vectors"
"""As a request's instruction, it asks an embedder for the vectors of the options."""


def packed(vectors: NDArray[Any]) -> str:
    return base64.b64encode(vectors.astype("<f2").tobytes()).decode()


def unpacked(text: str, rows: int) -> NDArray[Any]:
    import numpy as np

    return np.frombuffer(base64.b64decode(text), "<f2").astype(np.float32).reshape(rows, -1)
