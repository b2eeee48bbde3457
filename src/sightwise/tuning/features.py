"""Put each image through the frozen encoder once, and keep the result on disk for all epochs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from sightwise.core.media import Media
from sightwise.core.settings import Precision
from sightwise.engine.loading import load_encoder
from sightwise.engine.perceiving import Perceiver
from sightwise.engine.prefixes import PrefixStore
from sightwise.engine.prompts import Prompter
from sightwise.engine.proposals import colours_of
from sightwise.tuning.saving import save_tensors


class FeatureStore:
    def __init__(self, folder: Path, *, with_patches: bool, with_colours: bool) -> None:
        """Patches are the projector's input, and colours the locator's. Both cost room and time."""
        self._folder = folder
        self._with_patches, self._with_colours = with_patches, with_colours

    def __contains__(self, digest: str) -> bool:
        return self._path(digest).exists()

    def __getitem__(self, digest: str) -> dict[str, Any]:
        """The `text` that stands for the image in a prompt, and its `features`."""
        stored: dict[str, Any] = torch.load(self._path(digest), "cpu", mmap=True)
        return stored

    def __setitem__(self, digest: str, stored: dict[str, Any]) -> None:
        save_tensors(stored, self._path(digest))

    def encoder(
        self, model: Path, prompter: Prompter, precision: Precision
    ) -> Callable[[str, Media], None]:
        """Stores an image, through the encoder that answers questions later, rounding and all."""
        family = load_encoder(model, precision)
        encoder = PrefixStore(family, prompter, 1)

        def encode(digest: str, image: Media) -> None:
            with torch.no_grad(), family.tap_projector() as patches:
                encoding = encoder.encoding(image, "full")
            features = encoding.features
            if self._with_patches:
                features = features | {"patches": patches[0]}
            if self._with_colours:
                features = features | {"colours": colours_of(image.decode())}
            self[digest] = {"text": encoding.text, "features": features}

        return encode

    def perceiver(self, perceive: Perceiver, placeholder: str) -> Callable[[str, Media], None]:
        """Stores a recording."""

        def encode(digest: str, recording: Media) -> None:
            sensed = perceive(recording)
            text = placeholder * sum(map(len, sensed.values()))
            self[digest] = {"text": text, "features": {"sensed": sensed}}

        return encode

    def _path(self, digest: str) -> Path:
        return self._folder / f"{digest}.pt"
