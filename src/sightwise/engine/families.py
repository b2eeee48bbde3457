"""What differs between model families on the fast path: image features, positions, state."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import DynamicCache
from transformers.modeling_outputs import BaseModelOutputWithPooling

from sightwise.engine.hardware import Plan
from sightwise.engine.linears import replace_linears
from sightwise.engine.recurrent import share_recurrent_layers
from sightwise.engine.tiles import FusedEncoderLayer

Features = dict[str, Any]
"""An image's encoder outputs, by the names that its model gives them."""


class Family:
    """LLaVA and InternVL: features replace placeholder tokens, and positions count tokens."""

    int8_proven: ClassVar[bool] = False
    image_options: ClassVar[dict[str, Any]] = {}
    PROJECTOR: ClassVar[str] = "model.multi_modal_projector"

    def __init__(self, model: Any) -> None:
        self.model = model
        self.decoder = model.get_decoder()

    @property
    def projector(self) -> nn.Module:
        """Takes the encoder's patches to the language model's width."""
        found: nn.Module = self.model.get_submodule(self.PROJECTOR)
        return found

    @property
    def is_plainly_causal(self) -> bool:
        """Whether one attention mask decides all that a token sees, in every layer."""
        config = self.decoder.config
        if kinds := getattr(config, "layer_types", None):
            return set(kinds) == {"full_attention"}
        return not getattr(config, "sliding_window", None)

    @contextmanager
    def tap_projector(self) -> Iterator[list[Tensor]]:
        """Collects the patches that `encode` gives it."""
        patches: list[Tensor] = []
        with self.projector.register_forward_pre_hook(lambda _, given: patches.append(given[0])):
            yield patches

    def project(self, image: Features) -> Any:
        """Its `pooler_output` again, from its `patches`."""
        projected = self.projector(image["patches"])
        is_whole = isinstance(image["pooler_output"], Tensor)
        return projected if is_whole else [projected.flatten(0, -2)]

    def share_state(self) -> None:
        """Prepare the decoder for passes that hold many replies."""

    def speed_up_vision(self, plan: Plan) -> None:
        replace_linears(self.model.get_encoder(modality="image"), int8=plan.int8_vision)

    def encode(self, inputs: Any) -> Features:
        output = self.model.model.get_image_features(inputs["pixel_values"], return_dict=True)
        return {"pooler_output": output.pooler_output}

    def prefix_inputs(self, ids: Tensor, images: list[Features]) -> dict[str, Any]:
        """Arguments for the model's own forward pass over `ids` [1, tokens]."""
        inputs: dict[str, Any] = {
            "position_ids": torch.arange(ids.shape[1], device=ids.device)[None],
            # Built without a config, it keeps every key, even in a sliding-window layer.
            "cache": DynamicCache(),
        }
        if images:
            joined = BaseModelOutputWithPooling(pooler_output=_join(images, "pooler_output"))
            inputs["mm_encoder_outputs"] = {"image": joined}
        return inputs

    def _image_tokens(self, ids: Tensor) -> Tensor:
        marks: Tensor = (ids == self.model.config.image_token_id).long()
        return marks


class Idefics3(Family):
    """SmolVLM and Idefics3: equal square tiles through a SigLIP encoder."""

    int8_proven = True
    image_options: ClassVar[dict[str, Any]] = {"do_pad": False}
    PROJECTOR = "model.connector"

    def speed_up_vision(self, plan: Plan) -> None:
        vision = self.model.model.vision_model
        if vision.config.hidden_act != "gelu_pytorch_tanh":
            return super().speed_up_vision(plan)
        layers = vision.encoder.layers
        if plan.dtype == torch.bfloat16:
            from sightwise.engine.graph_encoder import GraphEncoder

            shape = vision.embeddings.position_embedding.weight.shape
            graph = GraphEncoder(layers, *shape, int8=plan.int8_vision)
            vision.encoder.layers = torch.nn.ModuleList([graph])
        else:
            for index in range(len(layers)):
                layers[index] = FusedEncoderLayer(layers[index], int8=plan.int8_vision)
        return replace_linears(self.model.model.connector, int8=False)

    def encode(self, inputs: Any) -> Features:
        base, tiles = self.model.model, inputs["pixel_values"][0]  # [tiles, 3, edge, edge]
        if tiles.is_cpu:
            # One tile's activations stay in the CPU's cache. Blank margins repeat, and are free.
            states: list[Tensor] = []
            for index, tile in enumerate(tiles):
                twin = next((i for i in range(index) if torch.equal(tiles[i], tile)), None)
                states.append(base.vision_model(tile[None])[0] if twin is None else states[twin])
            hidden = torch.cat(states)
        else:
            hidden = base.vision_model(tiles)[0]
        return {"pooler_output": [base.connector(hidden).flatten(0, 1)]}


class TextOnly(Family):
    PROJECTOR = ""

    def speed_up_vision(self, plan: Plan) -> None:
        pass


class Gemma3(Family):
    """An image's tokens attend to each other both ways."""

    is_plainly_causal = False

    def prefix_inputs(self, ids: Tensor, images: list[Features]) -> dict[str, Any]:
        return super().prefix_inputs(ids, images) | {"token_type_ids": self._image_tokens(ids)}


class QwenVL(Family):
    """Positions have three axes, and an image takes fewer positions than it has tokens."""

    PROJECTOR = "model.visual.merger"

    def encode(self, inputs: Any) -> Features:
        grid = inputs["image_grid_thw"]
        output = self.model.model.get_image_features(inputs["pixel_values"], grid, return_dict=True)
        levels = output.get("deepstack_features", [])
        return {"pooler_output": output.pooler_output, "grid": grid, "levels": levels}

    def prefix_inputs(self, ids: Tensor, images: list[Features]) -> dict[str, Any]:
        inputs = super().prefix_inputs(ids, images)
        if images:
            # Given positions, the model leaves its `rope_deltas` alone, which would go stale.
            inputs["position_ids"], _ = self.model.model.get_rope_index(
                ids, mm_token_type_ids=self._image_tokens(ids), image_grid_thw=_join(images, "grid")
            )
            levels = zip(*(image["levels"] for image in images), strict=True)
            inputs["mm_encoder_outputs"]["image"].deepstack_features = [
                [part for image in level for part in image] for level in levels
            ]
        return inputs


class Qwen25VL(QwenVL):
    """Its projector gets the patches window by window."""

    def project(self, image: Features) -> list[Tensor]:
        from transformers.vision_utils import get_vision_window_index

        vision = self.model.model.visual
        sizes = vision.spatial_merge_size, vision.window_size, vision.patch_size
        order, _ = get_vision_window_index(image["grid"], *sizes)
        return [super().project(image)[0][order.argsort()]]


class Qwen35(QwenVL):
    """Most layers hold recurrent state in place of keys and values."""

    def share_state(self) -> None:
        share_recurrent_layers(self.decoder)

    def prefix_inputs(self, ids: Tensor, images: list[Features]) -> dict[str, Any]:
        cache = DynamicCache(config=self.decoder.config)
        return super().prefix_inputs(ids, images) | {"cache": cache}


FAMILIES: dict[str, type[Family]] = {
    "gemma3": Gemma3,
    "idefics3": Idefics3,
    "internvl": Family,
    "llama": TextOnly,
    "llava": Family,
    "qwen2": TextOnly,
    "qwen2_5_vl": Qwen25VL,
    "qwen3": TextOnly,
    "qwen3_5": Qwen35,
    "qwen3_vl": QwenVL,
    "smolvlm": Idefics3,
}


def _join(images: list[Features], name: str) -> Any:
    parts = [image[name] for image in images]
    if isinstance(parts[0], Tensor):
        return torch.cat(parts)
    return [item for part in parts for item in part]
