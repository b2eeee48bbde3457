"""Estimate the memory that training takes, before any weights are read."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch
import transformers as hf
from torch import nn

from sightwise.core.errors import InputError
from sightwise.core.notes import note
from sightwise.engine.families import FAMILIES
from sightwise.tuning.learner import free_parts
from sightwise.tuning.plan import Plan

_LIBRARIES = 1.9e9
_PER_FREE_WEIGHT = 16
"""Bytes: the weight, its gradient and Adam's two moments, in float32."""
_PER_FOUR_BIT_WEIGHT = 0.57
_LESS = {"full": "--train lora", "projector": "--train lora", "lora": "--train qlora"}


def needs_recomputing(
    config: Any, plan: Plan, dtype: torch.dtype, device: torch.device, tokens: int, targets: int
) -> bool:
    """Whether each layer must be run again on the way back. Refuses what won't fit even so."""
    fixed, per_layer, layers = _estimate(config, plan, dtype.itemsize, tokens, targets)
    free, usual = available(device), fixed + per_layer * layers
    least = fixed + per_layer * (2 + layers / 16)
    if least > free:
        advice = ", ".join([*filter(None, [_LESS.get(plan.train)]), "--detail low"])
        raise InputError(
            f"training needs about {least / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free; "
            f"try {advice} or a smaller model"
        )
    note(f"training takes about {(least if usual > free else usual) / 1e9:.1f} GB of memory")
    return usual > free


def available(device: torch.device) -> float:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    free: float = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # A container's limit, which psutil doesn't see.
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def _estimate(
    config: Any, plan: Plan, size: int, tokens: int, targets: int
) -> tuple[float, float, int]:
    """Bytes whatever the depth, bytes of activations in each layer, and the number of layers."""
    text = config.get_text_config()
    builder: Any = hf.AutoModelForCausalLM if text is config else hf.AutoModelForImageTextToText
    with torch.device("meta"):
        family = FAMILIES[config.model_type](builder.from_config(config))
    matrices = [w.shape for w in family.decoder.parameters() if w.ndim == 2]
    matrices = [shape for shape in matrices if text.vocab_size not in shape]
    frozen = family.model.num_parameters() * (4 if plan.train == "full" else size)
    if plan.adapts:
        free = plan.rank * sum(map(sum, matrices))
    else:
        free = sum(w.numel() for w in nn.ModuleList(free_parts(family, plan)).parameters())
    if plan.train == "qlora":
        frozen -= (size - _PER_FOUR_BIT_WEIGHT) * sum(shape.numel() for shape in matrices)
    logits = 4 * 4 * targets * text.vocab_size
    activations = 2 * size * tokens * sum(map(sum, matrices)) / text.num_hidden_layers
    fixed = _LIBRARIES + frozen + _PER_FREE_WEIGHT * free + logits
    return fixed, activations + size * tokens**2, text.num_hidden_layers
