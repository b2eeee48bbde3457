"""Pay for images once: encode each, run the prompt up to the last of them, and keep the state."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import torch
from cachetools import Cache
from transformers.cache_utils import LinearAttentionLayer

from sightwise.core.media import Media
from sightwise.core.request import Request
from sightwise.engine.families import Family, Features
from sightwise.engine.memory import bounded_store, tensor_bytes
from sightwise.engine.packing import LayerStates, Prefix
from sightwise.engine.prompts import Prompter, pixels
from sightwise.engine.recurrent import recurrent_state, restore

_SEAM_TOKENS = 3


@dataclass(frozen=True)
class Encoding:
    text: str
    """What stands for the image in a prompt."""
    features: Features
    tokens: int
    slots: int
    """How many of its tokens the features replace."""
    nbytes: int


@dataclass(frozen=True)
class View:
    texts: list[str]
    marks: list[Hashable]
    """The prefix's tokens, with each image's name in its slots: images share placeholders."""
    prefix: Prefix


class PrefixStore:
    """It belongs to one loaded model, so its keys need name no weights or precision."""

    def __init__(self, family: Family, prompter: Prompter, budget: int) -> None:
        self._family = family
        self._prompter = prompter
        self._encodings = bounded_store(budget, 128, _encoding_bytes)
        self._views = bounded_store(budget, 32, _view_bytes)
        self._turns = bounded_store(budget, 16, _view_bytes)

    def has(self, request: Request) -> bool:
        seen = ((media.digest, request.detail) in self._encodings for media in request.media)
        return all(seen)

    def view(self, request: Request) -> tuple[View, int]:
        """The state before the request's own words, and how many of its tokens were at hand."""
        computed = 0
        # The state after the images alone also serves those who go on in other ways.
        for key in dict.fromkeys([request.view_key, request.start_key]):
            if key not in self._views and request.start_key not in self._views:
                to_last_image = bool(request.media) and key == request.view_key
                self._views[key], new = self._build(request, to_last_image)
                computed += new
        view: View = self._views[request.start_key]
        return view, max(0, len(view.marks) - computed)

    def keep_turn(self, view: View, ids: list[int], keys_values: LayerStates) -> None:
        """The state after a chat's reply, for its next turn to go on from.

        Recurrent state can't be cut back to where two prompts part, so there the next turn goes on
        from the start of this one.
        """
        if not view.prefix.recurrent:
            marks = view.marks + ids[len(view.marks) :]
            self._turns[tuple(marks)] = View(view.texts, marks, Prefix(ids, 0, keys_values, {}))

    def tokenize(self, request: Request, texts: list[str]) -> list[int]:
        """The whole prompt at once: cut in two, it could tokenize differently at the seam."""
        prompt = self._prompter.render(request)
        if texts:
            first, *rest = prompt.split(self._prompter.processor.image_token)
            prompt = first + "".join(text + after for text, after in zip(texts, rest, strict=True))
        ids: list[int] = self._prompter.tokenizer(
            prompt, add_special_tokens=self._prompter.needs_special_tokens(prompt)
        ).input_ids
        self._prompter.check_fits(len(ids), request.room)
        return ids

    def _build(self, request: Request, to_last_image: bool) -> tuple[View, int]:
        """Also says how many tokens it computed."""
        images: list[Encoding] = []
        for media in request.media:
            images.append(self.encoding(media, request.detail))
            self._prompter.check_fits(sum(image.tokens for image in images))
        texts = [image.text for image in images]
        preamble = "" if images else request.preamble
        bare = Request(request.media, "?", preamble, chat=request.chat, room=request.room)
        ids = self.tokenize(bare, texts)
        image_token = self._family.model.config.image_token_id if images else None
        slots = [i for i, token in enumerate(ids) if token == image_token]
        end = slots[-1] + 1 if slots else 1
        if not to_last_image:
            # All that two prompts share, less the last tokens, which can merge with what follows.
            other = self.tokenize(replace(bare, prompt="A"), texts)
            end = max(_shared(ids, other) - _SEAM_TOKENS, end)
        marks: list[Hashable] = [*ids[:end]]
        owners = [n for n, image in enumerate(images) for _ in range(image.slots)]
        for slot, owner in zip(slots, owners, strict=True):
            marks[slot] = request.media[owner].digest, request.detail
        base, start = self._longest_start(marks) if request.chat else (None, 0)
        seen = len({owner for slot, owner in zip(slots, owners, strict=True) if slot < start})
        prefix = self._prefill(ids[:end], [image.features for image in images], base, start, seen)
        return View(texts, marks, prefix), end - start

    def _longest_start(self, marks: list[Hashable]) -> tuple[Prefix | None, int]:
        best: tuple[Prefix | None, int] = None, 0
        for view in [*_peek(self._turns), *_peek(self._views)]:
            shared = _shared(view.marks, marks)
            if shared > best[1] and (shared == len(view.marks) or not view.prefix.recurrent):
                best = view.prefix, shared
        return best

    def encoding(self, media: Media, detail: str) -> Encoding:
        key = (media.digest, detail)
        if key not in self._encodings:
            model = self._family.model
            inputs = self._prompter.process(
                self._prompter.processor.image_token,
                [pixels(media)],
                detail,
                return_text_replacement_offsets=True,
                **self._family.image_options,
            )
            ((placed,),) = inputs.pop("text_replacement_offsets")
            tokens = inputs["input_ids"].shape[1]
            self._prompter.check_fits(tokens)
            features = self._family.encode(inputs.to(model.device, dtype=model.dtype))
            slots = int((inputs["input_ids"] == model.config.image_token_id).sum())
            size = tensor_bytes(features)
            encoding = Encoding(placed["replacement"], features, tokens, slots, size)
            self._encodings[key] = encoding
        return self._encodings[key]

    def _prefill(
        self, ids: list[int], images: list[Features], base: Prefix | None, start: int, seen: int
    ) -> Prefix:
        """`base` has the state of the first `start` tokens, among which are `seen` images."""
        model = self._family.model
        tokens = torch.tensor([ids], device=model.device)
        whole = self._family.prefix_inputs(tokens, images)
        positions = whole["position_ids"]
        if base and start == len(ids):
            return Prefix(ids, int(positions.max()) + 1, base.cut(start), base.recurrent)
        inputs = self._family.prefix_inputs(tokens[:, start:], images[seen:])
        inputs["position_ids"] = positions[..., start:]
        if "token_type_ids" in whole:  # They shape the mask, which spans the earlier tokens too.
            inputs["token_type_ids"] = whole["token_type_ids"]
        if base:
            for index, (keys, values) in base.cut(start).items():
                inputs["cache"].update(keys[None], values[None], index)
            for index, state in base.recurrent.items():
                restore(inputs["cache"].layers[index], *state)
        model.model(input_ids=tokens[:, start:], use_cache=True, **inputs)
        prefix = Prefix(ids, int(positions.max()) + 1, {}, {})
        for index, layer in enumerate(inputs["cache"].layers):
            if isinstance(layer, LinearAttentionLayer):
                prefix.recurrent[index] = recurrent_state(layer)
            else:
                prefix.keys_values[index] = layer.keys[0], layer.values[0]
        return prefix


def _shared(one: Sequence[Hashable], other: Sequence[Hashable]) -> int:
    differing = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _peek(store: Cache[Hashable, View]) -> list[View]:
    """Without counting as a use."""
    return [Cache.__getitem__(store, key) for key in store]


def _encoding_bytes(encoding: Encoding) -> int:
    return encoding.nbytes


def _view_bytes(view: View) -> int:
    return view.prefix.nbytes
