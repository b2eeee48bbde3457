"""Run a diffusers pipeline with its own defaults."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers

from sightwise.core.errors import ModelError, RefusalError
from sightwise.core.signal import Signal
from sightwise.engine.hardware import choose, detect
from sightwise.engine.imports import import_offline

diffusers = import_offline("diffusers")

_RESULTS = {"image": "images", "sound": "audios", "video": "frames"}
_FRAMES_A_SECOND = 16


def download(name: str, *, local_files_only: bool = False) -> Path:
    _quiet()
    folder = diffusers.DiffusionPipeline.download(
        name, local_files_only=local_files_only, trust_remote_code=False
    )
    return Path(folder)


@lru_cache(1)  # Each takes gigabytes.
def load_pipeline(folder: Path) -> Any:
    _quiet()
    plan = choose("auto", detect(), int8_proven=False)
    pipeline = diffusers.DiffusionPipeline.from_pretrained(
        folder, dtype=plan.dtype, trust_remote_code=False
    )
    pipeline.set_progress_bar_config(disable=True)
    return pipeline.to(plan.hardware.device)


def diffuse(folder: Path, signal: Signal) -> tuple[Any, int]:
    """An image, or else samples or frames, with how many make a second."""
    pipeline, modality = load_pipeline(folder), signal.modality
    options: dict[str, Any] = {"prompt": signal.text}
    if signal.conditioning:
        embeds = torch.tensor([signal.conditioning], dtype=pipeline.dtype, device=pipeline.device)
        options = {"prompt_embeds": embeds}
    options |= {"output_type": "pt" if modality == "sound" else "pil"}
    result = pipeline(**options)
    if _RESULTS[modality] not in result:
        raise ModelError(f"{type(pipeline).__name__} in {folder} makes no {modality}")
    if any(result.get("nsfw_content_detected") or ()):
        raise RefusalError("the model's safety checker withheld the image")
    made = result[_RESULTS[modality]][0]
    if modality != "sound":
        return made, _FRAMES_A_SECOND
    speaker = getattr(pipeline, "vocoder", None) or pipeline.vae
    return made.float().cpu().numpy(), speaker.config.sampling_rate


def _quiet() -> None:
    for library in (diffusers.utils.logging, transformers.logging):
        library.set_verbosity_error()
        library.disable_progress_bar()
