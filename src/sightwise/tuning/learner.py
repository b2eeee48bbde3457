"""A model with some of its weights set free, and the probability that it gives to answers."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import send_to_device
from peft import LoraConfig, PeftModel, get_peft_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers import BitsAndBytesConfig
from transformers.pytorch_utils import Conv1D
from trl.trainer.utils import disable_dropout_in_model, selective_log_softmax

from sightwise.engine.blocks import in_blocks
from sightwise.engine.bridges import Bridges
from sightwise.engine.checkpoints import base_folder
from sightwise.engine.families import FAMILIES, Family, Features
from sightwise.engine.kinds import read_kind
from sightwise.engine.loading import load_model
from sightwise.tuning.features import FeatureStore
from sightwise.tuning.lessons import Lesson, Line
from sightwise.tuning.plan import Plan
from sightwise.tuning.trees import Tree


class Learner:
    def __init__(
        self,
        folder: Path,
        plan: Plan,
        features: FeatureStore,
        device: torch.device,
        dtype: torch.dtype,
        new_tokens: Sequence[int] = (),
    ) -> None:
        """`dtype` is that of the arithmetic and of the frozen weights. The rest is float32."""
        self.features, self.device, self._dtype = features, device, dtype
        base = folder if new_tokens else base_folder(folder)
        options = _four_bits(device, dtype) if plan.train == "qlora" else {}
        stored = torch.float32 if plan.train == "full" else dtype
        self.model = load_model(base if plan.adapts else folder, stored, **options)
        self.family: Family = FAMILIES[read_kind(folder)[1]](self.model.to(device))
        self.adapted: Any = None
        self.bridges: Bridges | None = None
        torch.manual_seed(plan.seed)
        if new_tokens:
            _make_room(self.model, new_tokens)
        if plan.adapts and base != folder:
            self.adapted = PeftModel.from_pretrained(self.model, folder, is_trainable=True)
        elif plan.adapts:
            self.adapted = get_peft_model(
                self.model, lora_config(self.model, plan.rank, new_tokens)
            )
        else:
            for part in free_parts(self.family, plan):
                part.float().requires_grad_()
        for layer in self.model.modules():
            if isinstance(layer, LoraLayer):
                layer.cast_input_dtype_enabled = False  # Autocast would only cast it back.
        disable_dropout_in_model(self.model.train())

    def parameters(self) -> list[nn.Parameter]:
        return [weight for weight in self.model.parameters() if weight.requires_grad]

    def save(self, folder: Path, base: str | None) -> None:
        """As an adapter for `base` if it can be, and otherwise whole."""
        if self.adapted and base:
            self.adapted.active_peft_config.base_model_name_or_path = base
            self.adapted.save_pretrained(folder, save_embedding_layers=False)
            (folder / "README.md").unlink(missing_ok=True)  # A form with nothing filled in.
        else:
            whole = self.adapted.float().merge_and_unload() if self.adapted else self.model
            whole.save_pretrained(folder)

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, self._dtype, self._dtype != torch.float32)

    def states(self, lessons: Sequence[Lesson]) -> list[Tensor]:
        """For each line, the states from which its targets are predicted: [targets, width]."""
        with self.autocast():
            groups = [(one.lines, [*map(self._features, one.images)]) for one in lessons]
            if self.family.is_plainly_causal:
                return self._together(groups)
            return [self._alone(line, seen) for lines, seen in groups for line in lines]

    def log_probabilities(self, lessons: Sequence[Lesson], states: Sequence[Tensor] = ()) -> Tensor:
        """Of each line's answer, with its end token."""
        at_targets = torch.cat([*states] or self.states(lessons))
        with self.autocast():  # For a whole sequence, the logits would outweigh all else.
            logits = self.model.get_output_embeddings()(at_targets)
        answers = [line.ids[line.start :] for lesson in lessons for line in lesson.lines]
        targets = self._tensor([token for answer in answers for token in answer])
        each = selective_log_softmax(logits.float()[None], targets[None])[0]
        return torch.stack([part.sum() for part in each.split([*map(len, answers)])])

    def _together(self, groups: list[tuple[list[Line], list[Features]]]) -> list[Tensor]:
        """All lessons in one row. Returns each line's states [targets, width]."""
        ids: list[int] = []
        sources, positions, masks = [], [], []
        for lines, seen in groups:
            tree = Tree()
            for line in lines:  # The end token predicts nothing, so it isn't fed in.
                sources.append([len(ids) + n for n in tree.add(line.ids[:-1])[line.start - 1 :]])
            longest = self._tensor(max((line.ids for line in lines), key=len))[None]
            by_depth = self.family.prefix_inputs(longest, seen)["position_ids"]
            positions.append(by_depth[..., tree.depths])
            masks.append(torch.from_numpy(tree.mask()))
            ids += tree.ids
        hidden = self._forward(
            ids,
            [image for _, seen in groups for image in seen],
            position_ids=torch.cat(positions, -1),
            **in_blocks(self.family.decoder, masks),
        )
        wanted = hidden[[place for some in sources for place in some]]
        return list(wanted.split([*map(len, sources)]))

    def _alone(self, line: Line, seen: list[Features]) -> Tensor:
        return self._forward(line.ids[:-1], seen[: line.images])[line.start - 1 :]

    def _forward(self, ids: Sequence[int], seen: list[Features], **layout: Any) -> Tensor:
        tokens = self._tensor(ids)[None]
        inputs = self.family.prefix_inputs(tokens, seen) | {"cache": None} | layout
        hidden: Tensor = self.model.model(input_ids=tokens, use_cache=False, **inputs)[0]
        return hidden[0]

    def _features(self, digest: str) -> Features:
        stored: Features = send_to_device(self.features[digest]["features"], self.device)
        if "sensed" in stored:
            assert self.bridges
            return {"pooler_output": [self.bridges.take(stored["sensed"]).to(self._dtype)]}
        if "patches" in stored:
            stored["pooler_output"] = self.family.project(stored)
        return stored

    def _tensor(self, ids: Sequence[int]) -> Tensor:
        return torch.tensor(list(ids), device=self.device)


def free_parts(family: Family, plan: Plan) -> list[nn.Module]:
    """Without adapters. The encoder stays frozen, as in both of LLaVA's stages."""
    projector = [family.projector] if family.PROJECTOR else []
    language = [family.decoder, family.model.get_output_embeddings()]
    return projector + language * (plan.train == "full")


def lora_config(model: Any, rank: int, new_tokens: Sequence[int] = ()) -> LoraConfig:
    """Every linear layer of the language model, and the embeddings of any new tokens."""
    decoder = model.get_decoder()
    prefix = next(name for name, module in model.named_modules() if module is decoder)
    linear = {
        name.rpartition(".")[2]
        for name, module in decoder.named_modules()
        if isinstance(module, nn.Linear | Conv1D)
    }
    targets = rf"{prefix}\..*\.({'|'.join(sorted(linear))})"
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets)
    if new_tokens:
        tables = {id(table.weight): table for table in reversed(_token_tables(model))}.values()
        names = [name for name, module in model.named_modules() if module in tables]
        config.trainable_token_indices = {name: list(new_tokens) for name in names}
    return config


def _make_room(model: Any, tokens: Sequence[int]) -> None:
    """New tokens start near the mean of the others, so that none is likely."""
    size = max(max(tokens) + 1, model.config.get_text_config().vocab_size)
    model.resize_token_embeddings(size, mean_resizing=False)
    for table in _token_tables(model):
        rows = table.weight.requires_grad_(False)
        rows[tokens] = rows.mean(0) + 0.1 * rows.std() * torch.randn_like(rows[tokens])


def _token_tables(model: Any) -> list[Any]:
    return [model.get_input_embeddings(), model.get_output_embeddings()]


def _four_bits(device: torch.device, dtype: torch.dtype) -> dict[str, Any]:
    """For the language model's layers alone."""
    skipped = ["lm_head", "model.visual", "model.vision_model", "model.vision_tower"]
    skipped += [family.PROJECTOR for family in FAMILIES.values() if family.PROJECTOR]
    config = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_compute_dtype=dtype,
        llm_int8_skip_modules=skipped,
    )
    return {"quantization_config": config, "device_map": {"": device}}
