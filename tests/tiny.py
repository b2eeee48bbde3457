"""Checkpoints of each model family with tiny random weights, and plain transformers to check by."""

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SPECIAL = {
    "bos_token": "<s>",
    "eos_token": "</s>",
    "pad_token": "<pad>",
}
IMAGE_MARKS = {
    "image_token": "<image>",
    "video_token": "<video>",
    "context_image_token": "<image>",
    **dict.fromkeys(("boi_token", "start_image_token", "vision_start_token"), "<open>"),
    **dict.fromkeys(("eoi_token", "end_image_token", "vision_end_token"), "<close>"),
}
IDEFICS_MARKS = ["<fake_token_around_image>", "<end_of_utterance>", "<global-img>"]
SQUARE = {"height": 32, "width": 32}
VISION = {
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "image_size": 32,
    "patch_size": 8,
}


def byte_tokens():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: n for n, letter in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    return core


def make_tokenizer():
    """One token per byte."""
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=byte_tokens(), model_specific_special_tokens=IMAGE_MARKS, **SPECIAL
    )
    tokenizer.add_tokens(IDEFICS_MARKS, special_tokens=True)
    return tokenizer


def template(image):
    return (
        "<s>{% for message in messages %}{{ message.role | capitalize }}: "
        "{% for part in message.content %}"
        "{% if part.type == 'image' %}" + image + "{% else %}{{ part.text }}{% endif %}"
        "{% endfor %}\n{% endfor %}Model:"
    )


def text(tokenizer, **fields):
    return {
        "vocab_size": len(tokenizer),
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "max_position_embeddings": 2048,
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "pad_token_id": tokenizer.pad_token_id,
    } | fields


def idefics3(tokenizer, name="Idefics3"):
    config = getattr(hf, f"{name}Config")(
        text_config=text(tokenizer, model_type="llama"),
        vision_config=VISION,
        image_token_id=tokenizer.image_token_id,
    )
    sizes = {"size": {"longest_edge": 64}, "max_image_size": {"longest_edge": 32}}
    parts = [getattr(hf, f"{name}ImageProcessor")(**sizes), tokenizer]
    if name == "SmolVLM":
        parts.append(hf.SmolVLMVideoProcessor())
    kind = getattr(hf, f"{name}Processor")
    return config, kind(*parts, image_seq_len=4, chat_template=template("<image>"))


def smolvlm(tokenizer):
    return idefics3(tokenizer, "SmolVLM")


def llava(tokenizer, name="Llava", **grid):
    config = getattr(hf, f"{name}Config")(
        text_config=text(tokenizer, model_type="llama"),
        vision_config=VISION | {"model_type": "clip_vision_model"},
        image_token_index=tokenizer.image_token_id,
        **grid,
    )
    kind = hf.LlavaNextImageProcessor if grid else hf.CLIPImageProcessor
    return config, getattr(hf, f"{name}Processor")(
        kind(size={"shortest_edge": 32}, crop_size=SQUARE, **grid),
        tokenizer,
        patch_size=8,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=template("<image>\n"),
    )


def llava_next(tokenizer):
    return llava(tokenizer, "LlavaNext", image_grid_pinpoints=[[32, 64], [64, 32]])


def gemma3(tokenizer):
    layers = ["sliding_attention", "full_attention"]
    config = hf.Gemma3Config(
        text_config=text(tokenizer, sliding_window=12, layer_types=layers),
        vision_config=VISION,
        mm_tokens_per_image=4,
        boi_token_index=tokenizer.boi_token_id,
        eoi_token_index=tokenizer.eoi_token_id,
        image_token_index=tokenizer.image_token_id,
    )
    images = hf.Gemma3ImageProcessor(size=SQUARE)
    return config, hf.Gemma3Processor(images, tokenizer, template("<open>"), image_seq_length=4)


def paligemma(tokenizer):
    images = hf.SiglipImageProcessor(size=SQUARE)
    images.image_seq_length = 16
    processor = hf.PaliGemmaProcessor(images, tokenizer)
    config = hf.PaliGemmaConfig(
        text_config=text(tokenizer, model_type="gemma"),
        vision_config=VISION | {"model_type": "siglip_vision_model"},
        image_token_index=tokenizer.image_token_id,
        projection_dim=64,
        hidden_size=64,
    )
    return config, processor


def internvl(tokenizer):
    config = hf.InternVLConfig(
        text_config=text(tokenizer, model_type="qwen2"),
        vision_config=VISION,
        image_token_id=tokenizer.image_token_id,
    )
    return config, hf.InternVLProcessor(
        hf.GotOcr2ImageProcessor(size=SQUARE, max_patches=4),
        tokenizer,
        hf.InternVLVideoProcessor(),
        image_seq_length=4,
        chat_template=template("<image>\n"),
    )


def qwen(tokenizer, name, processor_name, text_fields, vision_fields):
    vision = {"depth": 2, "hidden_size": 64, "intermediate_size": 64, "num_heads": 2}
    config = getattr(hf, f"{name}Config")(
        text_config=text(tokenizer, **text_fields),
        vision_config=vision | {"patch_size": 8, "out_hidden_size": 64} | vision_fields,
        image_token_id=tokenizer.image_token_id,
        video_token_id=tokenizer.video_token_id,
        vision_start_token_id=tokenizer.vision_start_token_id,
        vision_end_token_id=tokenizer.vision_end_token_id,
    )
    size = {"shortest_edge": 32 * 32, "longest_edge": 80 * 80}
    return config, getattr(hf, f"{processor_name}Processor")(
        hf.Qwen2VLImageProcessor(size=size, patch_size=8),
        tokenizer,
        hf.Qwen2VLVideoProcessor(),
        chat_template=template("<open><image><close>"),
    )


def rope(*sections, **fields):
    return {
        "rope_parameters": {"rope_type": "default", "rope_theta": 100.0}
        | {"mrope_section": list(sections)}
        | fields
    }


def qwen2_5_vl(tokenizer):
    vision = {"window_size": 32, "fullatt_block_indexes": [1]}
    return qwen(tokenizer, "Qwen2_5_VL", "Qwen2_5_VL", rope(2, 3, 3), vision)


def qwen3_vl(tokenizer):
    vision = {"deepstack_visual_indexes": [0, 1], "num_position_embeddings": 64}
    return qwen(tokenizer, "Qwen3VL", "Qwen3VL", rope(4, 2, 2), vision)


def qwen3_5(tokenizer):
    hybrid = {
        "num_hidden_layers": 3,
        "layer_types": ["linear_attention", "full_attention", "linear_attention"],
        "linear_key_head_dim": 16,
        "linear_value_head_dim": 16,
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 4,
    }
    fields = hybrid | rope(2, 1, 1, partial_rotary_factor=0.5)
    return qwen(tokenizer, "Qwen3_5", "Qwen3VL", fields, {"num_position_embeddings": 64})


FAST = [idefics3, smolvlm, llava, gemma3, internvl, qwen2_5_vl, qwen3_vl, qwen3_5]
OTHER = [llava_next, paligemma]


def save(build, folder):
    config, processor = build(make_tokenizer())
    torch.manual_seed(0)
    model = hf.AutoModelForImageTextToText.from_config(config)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            # The default weights are so small that neither the image nor the order would count.
            if weight.ndim > 1:
                weight.normal_(std=weight[0].numel() ** -0.5 * 1.5)
            elif name.endswith("A_log"):
                weight.fill_(-4)  # Recurrent state that lasts from the image to the reply.
    model.generation_config.eos_token_id = processor.tokenizer.eos_token_id
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


class Reference:
    """`generate`, one question at a time."""

    def __init__(self, model):
        self.processor = hf.AutoProcessor.from_pretrained(model)
        self.model = hf.AutoModelForImageTextToText.from_pretrained(model, dtype=torch.float32)

    def answer(self, images, question, max_tokens, **image_options):
        """The reply's text and its log probability."""
        if self.processor.chat_template:
            content = [*({"type": "image"} for _ in images), {"type": "text", "text": question}]
            prompt = self.processor.apply_chat_template(
                [{"role": "user", "content": content}], add_generation_prompt=True
            )
        else:
            prompt = "<image>" * len(images) + question
        inputs = self.processor(
            text=[prompt], images=[images], return_tensors="pt", **image_options
        )
        output = self.model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=max_tokens,
            output_scores=True,
            return_dict_in_generate=True,
        )
        tokens = output.sequences[0, inputs["input_ids"].shape[1] :]
        scores = torch.cat(output.scores).log_softmax(-1)
        text = self.processor.decode(tokens, skip_special_tokens=True)
        return text, float(scores[range(len(tokens)), tokens].sum())


def chatty(tokenizer):
    """Its template ends a reply as a real one does, with a token that also pads."""
    tokenizer.pad_token = tokenizer.eos_token
    config, processor = idefics3(tokenizer)
    processor.chat_template = template("<image>").replace(
        "\n{% endfor %}Model:",
        "{{ '</s>' if message.role == 'assistant' else '\\n' }}{% endfor %}"
        "{{ 'Assistant:' if add_generation_prompt }}",
    )
    return config, processor


def save_parts(folder, language="llama"):
    """An encoder and a language model that have never met."""
    torch.manual_seed(0)
    vision = hf.Dinov2Config(**VISION)
    hf.Dinov2Model(vision).save_pretrained(folder / "encoder")
    hf.BitImageProcessor(crop_size=SQUARE).save_pretrained(folder / "encoder")
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=byte_tokens(), **SPECIAL)
    fields = text(tokenizer, initializer_range=0.1)
    if language == "gpt2":
        fields = {k: v for k, v in fields.items() if "key_value" not in k and k != "head_dim"}
    config = hf.AutoConfig.for_model(language, **fields)
    for part in (hf.AutoModelForCausalLM.from_config(config), tokenizer):
        part.save_pretrained(folder / "language")
    return {"encoder": folder / "encoder", "model": folder / "language"}


def save_siglip(folder):
    torch.manual_seed(0)
    tokenizer = make_tokenizer()
    tokenizer.model_max_length = 64
    words = text(tokenizer, max_position_embeddings=tokenizer.model_max_length)
    hf.SiglipModel(hf.SiglipConfig(text_config=words, vision_config=VISION)).save_pretrained(folder)
    hf.SiglipProcessor(hf.SiglipImageProcessor(size=SQUARE), tokenizer).save_pretrained(folder)
    return folder


def save_whisper(folder):
    """Its encoder reads two seconds at a time."""
    torch.manual_seed(0)
    sizes = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in _WHISPER}
    config = hf.WhisperConfig(d_model=32, max_source_positions=100, init_std=0.3, **sizes)
    hf.WhisperModel(config).save_pretrained(folder)
    hf.WhisperFeatureExtractor(chunk_length=2).save_pretrained(folder)
    return folder


_WHISPER = (("layers", 1), ("attention_heads", 2), ("ffn_dim", 32))
