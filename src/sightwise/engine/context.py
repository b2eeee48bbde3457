"""Refuse a prompt that the model can't read."""

import json
from functools import lru_cache
from pathlib import Path

from sightwise.core.chat import ContextFullError
from sightwise.engine.checkpoints import base_folder


def check_fits(tokens: int, context: int, room: int = 0) -> None:
    if tokens + min(room, context // 4) >= context:
        raise ContextFullError(
            f"the images and question take {tokens:,} tokens or more, and the model reads "
            f"{context:,}; use --detail low, fewer images or a shorter question"
        )


def check_text_fits(text: str, folder: Path) -> None:
    """By its words alone, so that no weights are loaded just to refuse it."""
    context, words = _stated(folder)
    if context and len(text) >= context and words.is_file():
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(words))
        tokenizer.no_padding()
        check_fits(len(tokenizer.encode(text.encode(errors="replace").decode())), context)


@lru_cache(16)
def _stated(folder: Path) -> tuple[int | None, Path]:
    config = json.loads(((base := base_folder(folder)) / "config.json").read_bytes())
    language = config.get("text_config") or config
    return language.get("max_position_embeddings"), base / "tokenizer.json"
