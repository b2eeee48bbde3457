"""A sentence embedder. It replies with the cosine between the prompt and each option, as JSON.

Asked for `VECTORS`, it gives those of the options.
"""

import json
from typing import Any

import torch

from sightwise.core.lists import batched
from sightwise.core.request import Reply, Request
from sightwise.core.vectors import VECTORS, packed
from sightwise.engine.memory import bounded_store, tensor_bytes
from sightwise.engine.one_pass import OneByOne
from sightwise.engine.scheduler import Cost

_TEXTS_PER_PASS = 32
_MOST_TOKENS = 256


class EmbedderRunner(OneByOne):
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model = model
        self._tokenizer = tokenizer
        self._seen = bounded_store(32 << 20, 256, tensor_bytes)

    def look(self, request: Request) -> tuple[None, Cost]:
        return None, Cost()

    def answer(self, view: None, request: Request) -> Reply:
        texts = [request.prompt, *(option.text for option in request.options)]
        if request.instruction == VECTORS:
            return Reply(packed(self._vectors(tuple(texts[1:])).cpu().numpy()))
        vectors = self._vectors(tuple(texts))
        return Reply(json.dumps([round(x, 5) for x in (vectors[1:] @ vectors[0]).tolist()]))

    def _vectors(self, texts: tuple[str, ...]) -> torch.Tensor:
        if texts not in self._seen:
            batches = batched(texts, _TEXTS_PER_PASS)
            self._seen[texts] = torch.cat([*map(self._embed, batches)])
        vectors: torch.Tensor = self._seen[texts]
        return vectors

    def _embed(self, texts: list[str]) -> torch.Tensor:
        """The mean over tokens, at unit length, as Sentence-BERT takes it."""
        inputs = self._tokenizer(
            texts, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
        ).to(self._model.device)
        states = self._model(**inputs).last_hidden_state  # [texts, tokens, width]
        return torch.nn.functional.normalize((states * inputs.attention_mask[..., None]).sum(1))
