"""Join a vision encoder to a language model through a new projector, as a plain LLaVA."""

import copy
from pathlib import Path
from typing import Any

import torch
import transformers as hf

from sightwise.core.errors import ModelError
from sightwise.engine.kinds import read_kind
from sightwise.engine.loading import load_model, load_processor, loading

_IMAGE = "<image>"
_AS_STRINGS = (
    "{% set flat = namespace(messages=[]) %}{% for message in messages %}{% set text %}"
    "{% if message.content is string %}{{ message.content }}{% else %}"
    "{% for part in message.content %}"
    "{{ '" + _IMAGE + "\\n' if part.type == 'image' else part.text }}"
    "{% endfor %}{% endif %}{% endset %}"
    "{% set flat.messages = flat.messages + [{'role': message.role, 'content': text}] %}"
    "{% endfor %}{% set messages = flat.messages %}"
)
"""Goes before a language model's chat template, which expects text and no list of parts."""
_PLAIN_CHAT = (
    "{{ bos_token or '' }}{% for message in messages %}"
    "{{ message.role | capitalize }}: {{ message.content }}"
    "{{ eos_token if message.role == 'assistant' }}{{ '\\n' }}{% endfor %}"
    "{{ 'Assistant:' if add_generation_prompt }}"
)


def joined_design(encoder: Path, language: Path, edge: int | None) -> tuple[Any, Any]:
    """The config and the processor. No weights are read."""
    if (kind := read_kind(language)[0]) != "text":
        raise ModelError(f"--encoder joins a language model, and --model is a {kind} model")
    tokenizer = load_processor(language)
    tokenizer.add_tokens([_IMAGE], special_tokens=True)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    with loading(encoder):
        images = hf.AutoImageProcessor.from_pretrained(encoder, trust_remote_code=False)
        vision = hf.AutoConfig.from_pretrained(encoder, trust_remote_code=False)
        vision = getattr(vision, "vision_config", vision)
        text = hf.AutoConfig.from_pretrained(language, trust_remote_code=False)
    if not isinstance(patch := getattr(vision, "patch_size", None), int):
        raise ModelError(f"{vision.model_type} gives no row of patches; pick a ViT as --encoder")
    edge = edge or (getattr(images, "crop_size", None) or images.size)["height"]
    # Stretched and not cropped, so that nothing at the sides is lost.
    images.size, images.do_center_crop = {"height": edge, "width": edge}, False
    try:
        with torch.device("meta"):
            tokens = hf.AutoModel.from_config(vision)(torch.zeros(1, 3, edge, edge))[0].shape[1]
    except (ValueError, RuntimeError):
        raise ModelError(f"{vision.model_type} can't read images of {edge} pixels") from None
    with torch.device("meta"):  # LLaVA can share the table with its head under one name only.
        text.tie_word_embeddings &= hasattr(hf.AutoModel.from_config(text), "embed_tokens")
    text.vocab_size = max(text.vocab_size, len(tokenizer))
    config = hf.LlavaConfig(
        vision_config=vision,
        text_config=text,
        image_token_index=tokenizer.convert_tokens_to_ids(_IMAGE),
        image_seq_length=tokens,
        # LLaVA takes the last but one. DINOv2 says far more of the whole image in its last.
        vision_feature_layer=[-2, -1],
        vision_feature_select_strategy="full",
        tie_word_embeddings=text.tie_word_embeddings,
    )
    return config, hf.LlavaProcessor(
        type(images).from_dict(images.to_dict()),
        tokenizer,
        patch_size=patch,
        vision_feature_select_strategy="full",
        num_additional_image_tokens=tokens - (edge // patch) ** 2,
        chat_template=_AS_STRINGS + (tokenizer.chat_template or _PLAIN_CHAT),
    )


def join(encoder: Path, language: Path, config: Any, seed: int) -> Any:
    torch.manual_seed(seed)
    speaker = load_model(language, torch.float32)
    speaker.resize_token_embeddings(config.text_config.vocab_size, mean_resizing=False)
    with loading(encoder):
        tower = hf.AutoModel.from_pretrained(
            encoder, config=config.vision_config, use_kernels=False, trust_remote_code=False
        )
    with torch.device("meta"):
        model = hf.LlavaForConditionalGeneration(config)
    model.model.vision_tower, model.model.language_model = tower.float(), speaker.base_model
    model.model.multi_modal_projector = type(model.model.multi_modal_projector)(config)
    head, model.generation_config = speaker.get_output_embeddings(), speaker.generation_config
    model.lm_head = head if config.tie_word_embeddings else copy.deepcopy(head)
    return model
