"""The real diffusers pipelines, with tiny random weights."""

import diffusers
import torch
import transformers as hf

from tests import tiny

WIDTH, TOKENS = 16, 12

_BLOCKS = {"block_out_channels": (8, 8), "norm_num_groups": 2}


def _tokenizer():
    tokenizer = tiny.make_tokenizer()
    tokenizer.model_max_length, tokenizer.pad_token = TOKENS, tokenizer.eos_token
    return tokenizer


def _stable_parts(**unet):
    tokenizer = _tokenizer()
    sizes = {"hidden_size": WIDTH, "intermediate_size": 16, "num_attention_heads": 2}
    text = hf.CLIPTextConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    return {
        "tokenizer": tokenizer,
        "text_encoder": hf.CLIPTextModel(text),
        "unet": diffusers.UNet2DConditionModel(
            sample_size=8,
            layers_per_block=1,
            down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
            up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
            cross_attention_dim=WIDTH,
            attention_head_dim=2,
            **_BLOCKS | unet,
        ),
        "vae": diffusers.AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 2,
            up_block_types=("UpDecoderBlock2D",) * 2,
            **_BLOCKS,
        ),
        "scheduler": diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
    }


_UNCHECKED = {"safety_checker": None, "feature_extractor": None, "requires_safety_checker": False}


def image():
    return diffusers.StableDiffusionPipeline(**_stable_parts(), **_UNCHECKED)


def fast_image():
    """The default image model's class."""
    parts = _stable_parts(time_cond_proj_dim=8) | {"scheduler": diffusers.LCMScheduler()}
    return diffusers.LatentConsistencyModelPipeline(**parts, **_UNCHECKED)


def video():
    motion = diffusers.MotionAdapter(
        block_out_channels=(8, 8),
        motion_layers_per_block=1,
        motion_norm_num_groups=2,
        motion_num_attention_heads=2,
    )
    return diffusers.AnimateDiffPipeline(**_stable_parts(), motion_adapter=motion)


def sound():
    from diffusers.pipelines.stable_audio import StableAudioProjectionModel

    tokenizer = _tokenizer()
    text = hf.T5Config(vocab_size=len(tokenizer), d_model=WIDTH, d_ff=16, num_layers=1, num_heads=2)
    return diffusers.StableAudioPipeline(
        tokenizer=tokenizer,
        text_encoder=hf.T5EncoderModel(text),
        projection_model=StableAudioProjectionModel(WIDTH, 4, 0, 32),
        transformer=diffusers.StableAudioDiTModel(
            sample_size=16,
            in_channels=3,
            out_channels=3,
            num_layers=1,
            attention_head_dim=4,
            num_attention_heads=2,
            num_key_value_attention_heads=2,
            cross_attention_dim=4,
            time_proj_dim=8,
            global_states_input_dim=8,
            cross_attention_input_dim=4,
        ),
        vae=diffusers.AutoencoderOobleck(
            encoder_hidden_size=6,
            downsampling_ratios=[10, 20],
            channel_multiples=[2, 4],
            decoder_channels=3,
            decoder_input_channels=3,
            sampling_rate=8000,
        ),
        scheduler=diffusers.EDMDPMSolverMultistepScheduler(),
    )


def save(build, folder):
    torch.manual_seed(0)
    build().save_pretrained(folder)
    return folder
