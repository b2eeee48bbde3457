"""Refuse a prompt that the model can't read."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

from sightwise.core.chat import ContextFullError
from sightwise.core.media import Media
from sightwise.core.request import Request
from sightwise.engine.checkpoints import base_folder, read_json

_MARKS_PER_TILE = 2


def check_fits(tokens: int, context: int, room: int = 0) -> None:
    if tokens + min(room, context // 4) >= context:
        raise ContextFullError(
            f"the images and question take {tokens:,} tokens or more, and the model reads "
            f"{context:,}; use --detail low, fewer images or a shorter question"
        )


class Context:
    """What a checkpoint's files say of its context, so that a refusal loads no weights.

    It counts the fewest tokens that a request can take. The loaded model counts them all.
    """

    def __init__(self, folder: Path) -> None:
        folder = base_folder(folder)
        self._words = folder / "tokenizer.json"
        config = read_json(folder / "config.json")
        self._family = config.get("model_type")
        self._length = (config.get("text_config") or config).get("max_position_embeddings")
        self._processor = processor = read_json(folder / "processor_config.json")
        self._tiling = processor.get("image_processor") or read_json(
            folder / "preprocessor_config.json"
        )

    def check(self, request: Request) -> None:
        if not self._length:
            return
        tokens = sum(self._image_tokens(media, request.detail) for media in request.media)
        if tokens < self._length <= tokens + len(request.text) and self._words.is_file():
            tokens += len(self._tokenizer.encode(request.text.encode(errors="replace").decode()))
        check_fits(tokens, self._length)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self._words))
        tokenizer.no_padding()
        return tokenizer

    def _image_tokens(self, media: Media, detail: str) -> int:
        """Only for the families with short contexts, whose files say what an image takes."""
        if media.kind != "image":
            return 0
        if self._family in ("idefics3", "smolvlm"):
            tiles = self._tiles(media) if detail == "full" else 1
            return tiles * (int(self._processor.get("image_seq_len", 0)) + _MARKS_PER_TILE)
        return self._patches() if self._family == "llava" else 0

    def _patches(self) -> int:
        """Of an image that is cropped or stretched to set sides, less one that may be dropped."""
        sides = self._tiling.get("crop_size" if self._tiling.get("do_center_crop") else "size")
        if not (isinstance(sides, dict) and (patch := self._processor.get("patch_size"))):
            return 0
        rows, columns = (int(sides.get(side) or 0) // int(patch) for side in ("height", "width"))
        return max(0, rows * columns - 1)

    def _tiles(self, media: Media) -> int:
        """Its longer side is stretched to a set length. An overview follows the grid."""
        tiling = self._tiling
        side, tile = (tiling.get(key, {}).get("longest_edge") for key in ("size", "max_image_size"))
        if not (tiling.get("do_image_splitting") and tiling.get("do_resize") and side and tile):
            return 1
        shorter = side * min(media.sides) / max(media.sides) if media.sides else 0
        rows = max(1, math.ceil((shorter - 1) / tile))  # The processor rounds it down.
        return int(math.ceil(side / tile) * rows + (side > tile))
