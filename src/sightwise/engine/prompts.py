"""Turn a request into a chat model's text and pixels, through its own processor."""

import re
from typing import Any

from jinja2 import TemplateError
from PIL.Image import Image

from sightwise.core.chat import Turn
from sightwise.core.errors import InputError
from sightwise.core.media import Media
from sightwise.core.request import LOW_DETAIL_EDGE, Request
from sightwise.engine.context import check_fits

_LARGEST_EDGE = 8192
_TILING_FLAGS = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan")


class Prompter:
    def __init__(self, processor: Any, context: int) -> None:
        self.processor = processor
        self.tokenizer = getattr(processor, "tokenizer", processor)
        self.context = context
        self._can_think = "enable_thinking" in str(processor.chat_template)
        added = self.tokenizer.added_tokens_decoder.values()
        controls = [re.escape(t.content) for t in added if t.special and len(t.content) > 1]
        self._control = re.compile("|".join(controls) or "(?!)")

    def render(self, request: Request) -> str:
        """The prompt, with one placeholder for each image. Images come first, to be shared."""
        turns = request.turns
        if not self.processor.chat_template:
            if turns[1:]:
                raise InputError(
                    "this model takes one message, with no system text or earlier turns"
                )
            placeholder = getattr(self.processor, "image_token", "")
            return f"{str(placeholder) * len(request.media)}{self._as_text(request.text)}"
        try:
            prompt: str = self.processor.apply_chat_template(
                [*map(self._message, turns)],
                add_generation_prompt=True,
                tokenize=False,
                enable_thinking=thinks(request),
            )
        except TemplateError as error:
            raise InputError(f"the model doesn't take these messages: {error}") from None
        if not request.reply_start or (thinks(request) and self._can_think):
            return prompt
        return prompt + " " * (not prompt[-1].isspace()) + request.reply_start

    def needs_special_tokens(self, prompt: str) -> bool:
        """False where the chat template has already written the opening token."""
        opening = self.tokenizer.bos_token
        return not (opening and prompt.startswith(opening))

    def process(self, prompt: str, images: list[Image], detail: str, **options: Any) -> Any:
        if images:
            options |= {"images": [images]} | (self.one_tile() if detail == "low" else {})
        return self.processor(
            text=[prompt],
            add_special_tokens=self.needs_special_tokens(prompt),
            return_tensors="pt",
            **options,
        )

    def check_fits(self, tokens: int, room: int = 0) -> None:
        check_fits(tokens, self.context, room)

    def _message(self, turn: Turn) -> dict[str, Any]:
        text = self._as_text(turn.text)
        parts = [*[{"type": "image"}] * turn.images, {"type": "text", "text": text}]
        return {"role": turn.role, "content": text if self.processor is self.tokenizer else parts}

    def _as_text(self, text: str) -> str:
        """A zero-width space keeps a typed `<image>` from becoming the model's control token."""
        return self._control.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", text)

    def one_tile(self) -> dict[str, Any]:
        images = self.processor.image_processor
        options: dict[str, Any] = {flag: False for flag in _TILING_FLAGS if hasattr(images, flag)}
        if hasattr(images, "merge_size"):
            # Qwen has no tiles: its two "edges" are the least and the most pixels.
            most = min(images.size["longest_edge"], LOW_DETAIL_EDGE**2)
            least = min(images.size["shortest_edge"], most)
            options["size"] = {"shortest_edge": least, "longest_edge": most}
        return options


def thinks(request: Request) -> bool:
    """A reply that is constrained from its first token leaves no room to think."""
    constrained = request.options or request.pattern or request.schema is not None
    return bool(request.thinking) and not constrained


def pixels(media: Media) -> Image:
    """Decode, and shrink what is far larger than any model reads: processors copy it often."""
    image = media.decode()
    factor = -(-max(image.size) // _LARGEST_EDGE)
    return image.reduce(factor) if factor > 1 else image
