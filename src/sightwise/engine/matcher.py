"""SigLIP, which puts pictures and texts in one space.

It replies with JSON: the vectors of a video's stills, of some images, or else of the prompt.
"""

import json
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor

from sightwise.core.lists import batched
from sightwise.core.media import Still
from sightwise.core.request import Request
from sightwise.core.vectors import packed
from sightwise.engine.stepwise import Stepwise, Work

_PICTURES_PER_PASS = 4


class MatcherRunner(Stepwise):
    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__()
        self._model = model
        self._processor = processor

    def work(self, request: Request) -> Work:
        if not request.media:
            return _reply([self._read(request.prompt)], [])
        recording = request.media[0].recording
        images = (Still(0, n, media.decode()) for n, media in enumerate(request.media))
        vectors, places = [], []
        for stills in batched(recording.stills() if recording else images, _PICTURES_PER_PASS):
            vectors.append(self._see([still.image for still in stills]))
            places += [(still.time, still.scene) for still in stills]
            yield
        return _reply(vectors, places)

    def _read(self, text: str) -> Tensor:
        """SigLIP was trained on padded text, with no mask."""
        inputs = self._processor.tokenizer(
            [text], padding="max_length", truncation=True, return_tensors="pt"
        )
        ids = inputs.input_ids.to(self._model.device)
        vector: Tensor = self._model.get_text_features(input_ids=ids).pooler_output
        return vector

    def _see(self, images: list[Image]) -> Tensor:
        inputs = self._processor.image_processor(images, return_tensors="pt")
        inputs = inputs.to(self._model.device, self._model.dtype)
        vectors: Tensor = self._model.get_image_features(**inputs).pooler_output
        return vectors


def _reply(vectors: list[Tensor], places: list[tuple[float, int]]) -> str:
    units = torch.nn.functional.normalize(torch.cat(vectors).float())
    return json.dumps({"places": places, "vectors": packed(units.cpu().numpy())})
