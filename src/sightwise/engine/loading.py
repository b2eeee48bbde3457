"""Load a checkpoint, fit it to the hardware and pick its runner."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from torch import nn

from sightwise.core.errors import ModelError, reported_as
from sightwise.core.extras import require
from sightwise.core.request import Kind, Request
from sightwise.core.settings import Precision
from sightwise.engine.blip_runner import BlipRunner
from sightwise.engine.box_runners import DetectorRunner, FinderRunner, SegmenterRunner
from sightwise.engine.checkpoints import BRIDGES, LOCATOR, base_folder
from sightwise.engine.convolutions import speed_up_detr
from sightwise.engine.embedder import EmbedderRunner
from sightwise.engine.families import FAMILIES, Family
from sightwise.engine.generate_runner import GenerateRunner
from sightwise.engine.hardware import Plan, choose, detect
from sightwise.engine.imports import import_offline
from sightwise.engine.kinds import read_kind
from sightwise.engine.linears import PackedLinear, replace_linears
from sightwise.engine.matcher import MatcherRunner
from sightwise.engine.packed_runner import PackedRunner
from sightwise.engine.prompts import Prompter
from sightwise.engine.scheduler import Runner
from sightwise.engine.transcriber import TranscriberRunner

_LEAST_BUDGET = 640 << 20
_UNSTATED_CONTEXT = 32_768
_LOADERS = {
    "vision": "AutoModelForImageTextToText",
    "omni": "AutoModelForImageTextToText",
    "text": "AutoModelForCausalLM",
    "vqa": "BlipForQuestionAnswering",
    "detector": "AutoModelForObjectDetection",
    "finder": "AutoModelForZeroShotObjectDetection",
    "segmenter": "SamModel",
    "embedder": "AutoModel",
    "matcher": "AutoModel",
    "transcriber": "AutoModelForSpeechSeq2Seq",
}
_LINEAR_PARTS = ("vision_model", "vision_encoder", "text_encoder", "text_decoder", "text_model")
_HELPERS: dict[str, Callable[[Any, Any], Runner]] = {
    "vqa": BlipRunner,
    "detector": DetectorRunner,
    "finder": FinderRunner,
    "segmenter": SegmenterRunner,
    "embedder": EmbedderRunner,
    "matcher": MatcherRunner,
    "transcriber": TranscriberRunner,
}


def load_runner(folder: Path, precision: Precision, kept: int = 0) -> Runner:
    """Call it on the thread that will run the model: it turns that thread's gradients off.

    `kept` is the least room, in bytes, for the prefixes of recent images.
    """
    torch.set_grad_enabled(False)
    with loading(folder):
        return _load(folder, precision, kept)


def load_model(folder: Path, dtype: torch.dtype | Literal["auto"], **options: Any) -> Any:
    """Frozen, and with its adapter merged in, so that it is as fast as the model under it."""
    kind, model_type, _ = read_kind(folder)
    loader = "Sam2Model" if model_type.startswith("sam2") else _LOADERS[kind]
    with loading(folder):
        # Hub kernels are code fetched at run time, which a user didn't ask to run.
        model = getattr(transformers, loader).from_pretrained(
            base_folder(folder), dtype=dtype, use_kernels=False, trust_remote_code=False, **options
        )
        if base_folder(folder) != folder:
            require("tune", "peft")
            model = (
                import_offline("peft").PeftModel.from_pretrained(model, folder).merge_and_unload()
            )
    return model.requires_grad_(False)


def load_processor(folder: Path) -> Any:
    is_blind = read_kind(folder)[0] in ("text", "embedder")
    reader: Any = transformers.AutoTokenizer if is_blind else transformers.AutoProcessor
    # An adapter from elsewhere often comes without one.
    own = folder if (folder / "tokenizer_config.json").is_file() else base_folder(folder)
    with loading(folder):
        return reader.from_pretrained(own, trust_remote_code=False)


def load_encoder(folder: Path, precision: Precision) -> Family:
    """A model whose way to encode images is that of the fast path."""
    kind = FAMILIES[read_kind(folder)[1]]
    plan = choose(precision, detect(), int8_proven=kind.int8_proven)
    family = kind(load_model(folder, plan.dtype).to(plan.hardware.device))
    if _has_packed_kernels(plan):
        family.speed_up_vision(plan)
    return family


def prompter_for(processor: Any, config: Any) -> Prompter:
    text = config.get_text_config()
    return Prompter(processor, getattr(text, "max_position_embeddings", _UNSTATED_CONTEXT))


def has_fast_path(kind: str, model_type: str, prompter: Prompter) -> bool:
    if model_type not in FAMILIES:
        return False
    return (
        bool(prompter.processor.chat_template) if kind == "text" else _puts_images_first(prompter)
    )


def loading(folder: Path) -> AbstractContextManager[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return reported_as(ModelError, f"can't load the model in {folder}")


def _load(folder: Path, precision: Precision, kept: int) -> Runner:
    kind, model_type, _ = read_kind(folder)
    if model_type == LOCATOR:
        from sightwise.engine.locator_runner import LocatorRunner

        family = load_encoder(folder.parent, precision)
        return LocatorRunner(family, load_processor(folder.parent), folder)
    return _load_as(folder, kind, model_type, precision, kept)


def _load_as(folder: Path, kind: Kind, model_type: str, precision: Precision, kept: int) -> Runner:
    family = FAMILIES.get(model_type)
    if precision == "int8" and not family:
        if kind in ("vision", "text"):
            raise ModelError(f"int8 isn't available for {model_type}; use --precision auto")
        precision = "auto"  # The option is meant for the main model, not for its helpers.
    may_round = precision != "fp32"
    if kind in ("detector", "finder", "segmenter", "embedder"):
        precision = "fp32"  # bfloat16 rounds a box to steps of several pixels.
    plan = choose(precision, detect(), int8_proven=family is not None and family.int8_proven)
    if kind in _HELPERS:
        return _HELPERS[kind](_load_helper(folder, kind, plan, may_round), load_processor(folder))
    model = load_model(folder, plan.dtype).to(plan.hardware.device)
    processor = load_processor(folder)
    prompter = prompter_for(processor, model.config)
    if family and has_fast_path(kind, model_type, prompter):
        parts = _sped_up(family(model), prompter, plan, kept)
        if kind != "omni":
            return PackedRunner(*parts)
        from sightwise.engine.omni_runner import OmniRunner

        return OmniRunner(*parts, folder=base_folder(folder) / BRIDGES)
    return GenerateRunner(model, prompter)


def _load_helper(folder: Path, kind: Kind, plan: Plan, may_round: bool) -> Any:
    if kind == "matcher":
        require("recordings", "sentencepiece")
    if kind == "embedder" or not _has_packed_kernels(plan):
        return load_model(folder, plan.dtype).to(plan.hardware.device)
    # Weights that stay as they are stored are mapped, not copied. Packing then rounds each in turn.
    model = load_model(folder, "auto" if plan.dtype == torch.bfloat16 else plan.dtype)
    for part in _worth_packing(model, kind):
        replace_linears(part, int8=False, dtype=plan.dtype)
    if model.config.model_type == "detr":
        speed_up_detr(model, bf16=may_round and plan.hardware.bf16)
    _unmap_checkpoint(model, plan.dtype)
    return model


def _worth_packing(model: Any, kind: Kind) -> list[nn.Module]:
    if kind == "matcher":  # It reads one short text for many pictures.
        return [model.vision_model.encoder]
    if kind == "transcriber" or model.config.model_type == "detr":
        return [model]
    return [part for name, part in model.named_modules() if name.split(".")[-1] in _LINEAR_PARTS]


def _sped_up(
    family: Family, prompter: Prompter, plan: Plan, kept: int
) -> tuple[Family, Prompter, nn.Module, int, int]:
    """What a packed runner is made from."""
    model = family.model
    family.share_state()
    budget = max(_LEAST_BUDGET, model.get_memory_footprint() // 4)
    if plan.hardware.device == "cuda":
        budget = torch.cuda.mem_get_info()[0] // 2
    head: nn.Module = model.get_output_embeddings()
    if _has_packed_kernels(plan):
        family.speed_up_vision(plan)
        replace_linears(family.decoder, int8=plan.int8_text)
        if isinstance(head, nn.Linear):
            head = PackedLinear(head.weight, head.bias)
        if plan.dtype == torch.float32:  # No logit is computed twice, so one copy will do.
            model.set_output_embeddings(head)
        else:
            _unmap_checkpoint(model)
    return family, prompter, head, budget, max(kept, budget // 4)


def _unmap_checkpoint(model: nn.Module, dtype: torch.dtype | None = None) -> None:
    """The few weights that weren't repacked would keep the whole file in memory."""
    for weight in model.parameters():
        weight.data = weight.data.to(dtype, copy=True)


def _has_packed_kernels(plan: Plan) -> bool:
    return plan.hardware.onednn and (plan.dtype == torch.float32 or plan.hardware.bf16)


def _puts_images_first(prompter: Prompter) -> bool:
    """A chat template that moves the text before the images leaves no prefix to share."""
    mark = "\N{SNOWMAN}"
    prompt = prompter.render(Request((None,), mark))  # type: ignore[arg-type]
    return 0 <= prompt.find(prompter.processor.image_token) < prompt.find(mark)
