"""The model that will be trained, known from its config and processor alone."""

from pathlib import Path

import torch
import transformers as hf

from sightwise.core.errors import InputError, ModelError
from sightwise.core.media import Media
from sightwise.engine.bridges import SIGNALLED, signal_tokens
from sightwise.engine.checkpoints import base_folder
from sightwise.engine.families import FAMILIES
from sightwise.engine.hardware import choose, detect
from sightwise.engine.kinds import read_kind
from sightwise.engine.loading import has_fast_path, load_processor, loading, prompter_for
from sightwise.engine.locator import SQUARE
from sightwise.engine.prompts import pixels
from sightwise.media.loading import load_media
from sightwise.media.pictures import resized
from sightwise.tuning.course import Course
from sightwise.tuning.data import naming
from sightwise.tuning.memory import needs_recomputing
from sightwise.tuning.parts import joined_design
from sightwise.tuning.plan import ROW_TOKENS

_CHARACTERS_PER_TOKEN = 3
_EXTENSIBLE = ("idefics3", "smolvlm", "llava")


class Design:
    def __init__(self, course: Course, device: torch.device) -> None:
        """Refuses what can't be trained, or can't fit."""
        self._course = course
        if course.encoder:
            self.config, processor = joined_design(course.encoder, course.model, course.image_size)
        else:
            with loading(course.model):
                self.config = hf.AutoConfig.from_pretrained(base_folder(course.model))
            processor = load_processor(course.model)
        self.prompter = prompter_for(processor, self.config)
        self._check()
        if course.detail == "low" and course.digests:
            # It is saved so, and then the model sees images everywhere as it did in training.
            images, one_tile = processor.image_processor, self.prompter.one_tile()
            processor.image_processor = images.from_dict(images.to_dict() | one_tile)
        self.dtype = choose(course.precision, detect(), int8_proven=False).dtype
        sizes = self.dtype, device, *self._longest()
        self.recomputes = needs_recomputing(self.config, course.plan, *sizes)

    def add_signal_tokens(self) -> list[int]:
        tokens = [token for modality in SIGNALLED for token in signal_tokens(modality)]
        self.prompter.tokenizer.add_tokens(tokens, special_tokens=True)
        return list(self.prompter.tokenizer.convert_tokens_to_ids(tokens))

    def shown(self, path: Path) -> Media:
        return resized(load_media(path), SQUARE) if self._course.locates else load_media(path)

    def _check(self) -> None:
        course, name = self._course, self.config.model_type
        kind = "vision" if course.encoder else read_kind(course.model)[0]
        if kind == "omni":
            raise ModelError(f"{course.name} can't be tuned further; start from the model under it")
        if not has_fast_path(kind, name, self.prompter):
            raise ModelError(f"can't tune {name}; use a chat model of: {', '.join(FAMILIES)}")
        if kind == "text" and (course.digests or course.plan.train == "projector"):
            raise ModelError(f"{course.name} can't read images; join an --encoder to it")
        if (course.locates or course.is_omni) and name not in _EXTENSIBLE:
            families = ", ".join(_EXTENSIBLE)
            raise InputError(f"regions, recordings and signals take a model of: {families}")

    def _longest(self) -> tuple[int, int]:
        """About the most tokens, and the most targets, in one pass."""
        course, prompter, seen = self._course, self.prompter, 0
        widest = max(course.samples, key=lambda sample: len(sample.images))
        for path in widest.images:
            if course.digests[path] in course.recordings:
                seen += ROW_TOKENS // 2
                continue
            with naming(widest):
                image = pixels(self.shown(path))
            inputs = prompter.process(prompter.processor.image_token, [image], "full")
            seen += inputs["input_ids"].shape[1]
        asked, said = (
            [sum(len(exchange[side]) for exchange in s.exchanges) for s in course.samples]
            for side in (0, 1)
        )
        one_row = max(map(sum, zip(asked, said, strict=True))) // _CHARACTERS_PER_TOKEN
        text = max(min(one_row, prompter.context), ROW_TOKENS)
        return seen + text, text * sum(said) // (sum(asked) + sum(said))
