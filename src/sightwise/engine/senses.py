"""Load the models that go through recordings: a transcriber or a matcher."""

from pathlib import Path

import torch
import transformers

from sightwise.core.extras import require
from sightwise.engine.hardware import Plan
from sightwise.engine.linears import replace_linears
from sightwise.engine.matcher import MatcherRunner
from sightwise.engine.scheduler import Runner
from sightwise.engine.transcriber import TranscriberRunner


def load_sense(folder: Path, kind: str, plan: Plan) -> Runner:
    hears = kind == "transcriber"
    if not hears:
        require("recordings", "sentencepiece")
    loader = transformers.AutoModelForSpeechSeq2Seq if hears else transformers.AutoModel
    model = loader.from_pretrained(
        folder, dtype=plan.dtype, use_kernels=False, trust_remote_code=False
    )
    model = model.to(plan.hardware.device).requires_grad_(False)
    processor = transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
    if plan.hardware.onednn and (plan.dtype == torch.float32 or plan.hardware.bf16):
        replace_linears(model if hears else model.vision_model.encoder, int8=False)
    return TranscriberRunner(model, processor) if hears else MatcherRunner(model, processor)
