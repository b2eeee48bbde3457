"""Detectors and a segmenter. Each replies in JSON, with places as fractions of the image.

As requests and replies, their work is cached, shared and traced like any other model's.
"""

import json
from operator import itemgetter
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor
from torchvision.ops import box_convert

from sightwise.core.request import Reply, Request
from sightwise.engine.one_pass import OneImageRunner

_LEAST_CLASS_SCORE = 0.1
_LEAST_PHRASE_SCORE = 0.01
_MOST_PHRASE_BOXES = 60


class DetectorRunner(OneImageRunner):
    """A closed set of classes. It lists all that it sees, whatever the prompt."""

    def encode(self, image: Image) -> list[Tensor]:
        output = self.model(**self.prepare(image))
        output.logits, output.pred_boxes = output.logits.float(), output.pred_boxes.float()
        (found,) = self.processor.post_process_object_detection(output, _LEAST_CLASS_SCORE)
        return [found["labels"], found["scores"], found["boxes"]]

    def answer(self, view: list[Tensor], request: Request) -> Reply:
        classes, scores, boxes = view
        return listing([self.model.config.id2label[n] for n in classes.tolist()], scores, boxes)


class FinderRunner(OneImageRunner):
    """OWL-ViT: the image gives boxes once, and each phrase only scores them."""

    def encode(self, image: Image) -> list[Tensor]:
        grid, _ = self.model.image_embedder(self.prepare(image)["pixel_values"])
        patches = grid.flatten(1, 2)  # [1, patches, width]
        boxes = box_convert(self.model.box_predictor(patches, grid)[0].float(), "cxcywh", "xyxy")
        if self.model.config.model_type == "owlv2":  # It pads the image to a square.
            boxes *= max(image.size) / boxes.new_tensor(image.size * 2)
        return [patches, boxes]

    def answer(self, view: list[Tensor], request: Request) -> Reply:
        patches, boxes = view
        longest = self.model.config.text_config.max_position_embeddings
        words = self.processor.tokenizer(
            f"a photo of a {request.prompt}",
            truncation=True,
            max_length=longest,
            return_tensors="pt",
        ).to(self.model.device)
        query = self.model.base_model.get_text_features(**words).pooler_output
        scores = self.model.class_predictor(patches, query[None])[0].flatten().float().sigmoid()
        best = scores.topk(min(_MOST_PHRASE_BOXES, len(scores))).indices
        best = best[scores[best] >= _LEAST_PHRASE_SCORE]
        return listing([request.prompt] * len(best), scores[best], boxes[best])


class SegmenterRunner(OneImageRunner):
    """SAM: the prompt is a box, and the reply the outline of the object in it."""

    def encode(self, image: Image) -> list[Any]:
        inputs = self.prepare(image)
        canvas = torch.tensor(inputs["pixel_values"].shape[2:])
        # The first SAM pads the image to a square, and the second stretches it.
        filled = inputs["reshaped_input_sizes"][0] if "reshaped_input_sizes" in inputs else canvas
        embeddings = self.model.get_image_embeddings(inputs["pixel_values"])
        return [embeddings, canvas.flip(0), filled.flip(0).cpu()]

    def answer(self, view: list[Any], request: Request) -> Reply:
        from contourpy import contour_generator

        embeddings, canvas, filled = view
        box = torch.tensor(json.loads(request.prompt)) * filled.repeat(2)
        logits = self.model(
            image_embeddings=embeddings,
            input_boxes=box[None, None].to(self.model.device, self.model.dtype),
            multimask_output=False,
        ).pred_masks[0, 0, 0]
        # A border of background closes the outline of an object that the frame cuts.
        padded = np.pad(logits.float().cpu().numpy(), 1, constant_values=-1e4)
        outlines: Any = contour_generator(z=padded).lines(0)
        if not outlines:
            return Reply("[]")
        cells = max(outlines, key=_area)[:-1] - 0.5
        fractions = cells / logits.shape[::-1] * (canvas / filled).numpy()
        return Reply(json.dumps(fractions.round(4).tolist(), separators=(",", ":")))


def _area(points: Any) -> float:
    x, y = points.T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)


def listing(labels: list[str], scores: Tensor, boxes: Tensor) -> Reply:
    rows = zip(labels, scores.tolist(), boxes.tolist(), strict=True)
    found = [[label, round(score, 4), [round(n, 4) for n in box]] for label, score, box in rows]
    return Reply(json.dumps(sorted(found, key=itemgetter(1), reverse=True)))
