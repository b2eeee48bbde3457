"""Frozen encoders that turn a recording into a few vectors a second."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers as hf
from torch import Tensor

from sightwise.core.errors import InputError, ModelError
from sightwise.core.media import SAMPLE_RATE, Media, Recording

LONGEST_SECONDS = 300

_AUDIO_TOKENS_A_SECOND = 4
_FRAMES = 4, 32
_SAFE: dict[str, Any] = {"use_kernels": False, "trust_remote_code": False}


class Perceiver:
    def __init__(self, folders: Mapping[str, Path], device: torch.device) -> None:
        """A Whisper model for `audio` and an image encoder for `video`, or one of them."""
        self._device = device
        self._models: dict[str, Any] = {}
        self._readers: dict[str, Any] = {}
        for name, folder in folders.items():
            model = hf.AutoModel.from_pretrained(folder, dtype=torch.float32, **_SAFE)
            if name == "audio" and model.config.model_type != "whisper":
                raise ModelError(f"the audio encoder is {model.config.model_type}; pick a Whisper")
            part = model.encoder if name == "audio" else getattr(model, "vision_model", model)
            reader: Any = hf.AutoFeatureExtractor if name == "audio" else hf.AutoImageProcessor
            self._models[name] = part.to(device).requires_grad_(False)
            self._readers[name] = reader.from_pretrained(folder, trust_remote_code=False)

    def __call__(self, media: Media) -> dict[str, Tensor]:
        """[tokens, width] from each encoder that has something to go on."""
        recording = check_length(media)
        if media.kind not in self._models:
            raise InputError(
                f"this model wasn't tuned on {media.kind}, so it can't read {media.name}"
            )
        sensed = {"video": self._watch(recording)} if recording.has_picture else {}
        if recording.has_sound and "audio" in self._models:
            sensed["audio"] = self._listen(np.concatenate([*recording.sound(), np.zeros(1, "f")]))
        return sensed

    def _watch(self, recording: Recording) -> Tensor:
        count = int(np.clip(math.ceil(recording.seconds), *_FRAMES))
        frames = [recording.frame((n + 0.5) * recording.seconds / count) for n in range(count)]
        inputs = self._readers["video"](frames, return_tensors="pt").to(self._device)
        pooled: Tensor = self._models["video"](inputs["pixel_values"]).pooler_output
        return pooled.flatten(1)

    def _listen(self, samples: Any) -> Tensor:
        reader, parts = self._readers["audio"], []
        for start in range(0, len(samples), reader.n_samples):
            window = samples[start : start + reader.n_samples]
            inputs = reader(window, sampling_rate=SAMPLE_RATE, return_tensors="pt").to(self._device)
            states = self._models["audio"](inputs["input_features"])[0][0]  # Padded to 30 seconds.
            heard = states[: math.ceil(len(states) * len(window) / reader.n_samples)]
            count = math.ceil(len(window) / SAMPLE_RATE) * _AUDIO_TOKENS_A_SECOND
            parts.append(torch.nn.functional.adaptive_avg_pool1d(heard.T, count).T)
        return torch.cat(parts)


def check_length(media: Media) -> Recording:
    assert media.recording
    if media.recording.seconds > LONGEST_SECONDS:
        limit = LONGEST_SECONDS // 60
        raise InputError(f"{media.name} is too long: a tuned model takes up to {limit} minutes")
    return media.recording
