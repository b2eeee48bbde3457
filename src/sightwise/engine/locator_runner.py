"""Find and outline things with a tuned model's location tokens."""

import json
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image, Resampling
from safetensors.torch import load_model
from torch import Tensor

from sightwise.core.request import Reply, Request
from sightwise.core.searches import Search
from sightwise.engine.box_runners import listing
from sightwise.engine.checkpoints import read_json
from sightwise.engine.families import Family
from sightwise.engine.locator import SQUARE, Asked, Filled, Locator, Query
from sightwise.engine.one_pass import OneImageRunner
from sightwise.engine.proposals import Scene, colours_of

WEIGHTS = "model.safetensors"

_LEAST_CHANCE = 0.05


class LocatorRunner(OneImageRunner):
    """The prompt has a name on each line. For an outline, the instruction has a box and a count."""

    def __init__(self, family: Family, processor: Any, folder: Path) -> None:
        super().__init__(family.model, processor)
        self._family = family
        config = read_json(folder / "config.json")
        self._locator = Locator(config["patch_width"], config["width"])
        load_model(self._locator, folder / WEIGHTS)
        self._locator.to(self.model.device)

    def encode(self, image: Image) -> list[Tensor]:
        image = image.resize(SQUARE, Resampling.LANCZOS)
        with self._family.tap_projector() as patches:
            self._family.encode(self.prepare(image))
        scene = self._locator.proposer(patches[0], colours_of(image).to(self.model.device))
        return list(vars(scene).values())

    def answer(self, view: list[Tensor], request: Request) -> Reply:
        scene, names = Scene(*view), tuple(request.prompt.split("\n"))
        if request.instruction:
            box, points = json.loads(request.instruction)
            boxes = scene.boxes.new_tensor([box])
            locations = self._fill(scene, boxes, Query(Search(names, points), [0])).locations
            outline = self._locator.places(boxes, locations)[0, 4:].view(-1, 2)
            return Reply(json.dumps(outline.double().round(decimals=4).tolist()))
        # Coordinates cost four slots each, so only the objects that are wanted get them.
        boxes, search = scene.objects(), Search(names)
        chances, categories = self._fill(scene, boxes, Query(search))[0].softmax(1)[:, 1:].max(1)
        if not (kept := torch.nonzero(chances >= _LEAST_CHANCE)[:, 0].tolist()):
            return Reply("[]")
        places = self._locator.places(boxes[kept], self._fill(scene, boxes, Query(search, kept))[1])
        return listing([names[n] for n in categories[kept]], chances[kept], places)

    def _fill(self, scene: Scene, boxes: Tensor, query: Query) -> Filled:
        asked = [Asked(scene, boxes, [query])]
        filled: Filled = self._locator(self._family.decoder, self.processor.tokenizer, asked)[0]
        return filled
