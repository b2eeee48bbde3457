"""The frozen models that make speech, images, sound and video."""

import asyncio
import base64
import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from sightwise.core.errors import (
    CallError,
    InputError,
    ModelError,
    one_line,
    reported_as,
)
from sightwise.core.extras import require
from sightwise.core.media import Samples
from sightwise.core.notes import note
from sightwise.core.settings import DECODERS
from sightwise.core.signal import Signal
from sightwise.engine.worker import in_turn
from sightwise.media import encoding
from sightwise.models.api.providers import Endpoint
from sightwise.models.team import Team

T = TypeVar("T")

_VOICES = "rhasspy/piper-voices"
_VOICE_NAME = re.compile(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)")
_API_VOICE = "alloy"


async def generate(team: Team, signal: Signal) -> tuple[bytes, str]:
    """A file's bytes, and its suffix."""
    role = signal.modality
    if not (name := str(team.settings.roles.get(role) or signal.decoder or DECODERS[role] or "")):
        raise ModelError(f"name a diffusers model that makes {role}, with --role {role}=MODEL")
    if signal.decoder and name != signal.decoder:
        signal = replace(signal, conditioning=None)
    if endpoint := team.endpoint(name):
        return await _from_api(team, endpoint, signal)
    with reported_as(CallError, f"{name} failed to make {role}"):
        if role == "speech":
            return encoding.wav(*await speak(name, signal.text)), ".wav"
        require("diffusion", "diffusers")
        folder = await asyncio.to_thread(pipeline_folder, name, role)
        return await in_turn(partial(_diffuse, folder, signal))


async def speak(voice: str, text: str) -> tuple[Samples, int]:
    """With Piper. `voice` is a name such as en_US-john-medium, or an .onnx file."""
    require("speech", "piper_tts")
    path = await asyncio.to_thread(_voice_file, voice)
    return await in_turn(partial(_synthesize, path, text))


def _synthesize(path: Path, text: str) -> tuple[Samples, int]:
    import numpy as np

    voice = _voice(path)
    # Piper reads [[...]] as phonemes, and would say each mark of Markdown by its name.
    parts = [c.audio_float_array for c in voice.synthesize(re.sub(r"[\[\]*#`_]+", " ", text))]
    if not parts:
        raise InputError("there is nothing to say")
    pause = np.zeros(voice.config.sample_rate // 5, np.float32)
    samples = np.concatenate([pause, *(one for part in parts for one in (part, pause))])
    return samples, voice.config.sample_rate


@lru_cache(2)
def _voice(path: Path) -> Any:
    from piper_tts import PiperVoice

    return PiperVoice.load(path)


def _voice_file(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    if (path := Path(name).expanduser()).is_file():
        return path
    if not (found := _VOICE_NAME.fullmatch(name)):
        raise ModelError(f"{name!r} is neither a Piper voice's .onnx file nor its name")
    locale, language, speaker, quality = found.groups()
    stem = f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
    _fetched(partial(hf_hub_download, _VOICES, f"{stem}.json"), name, "speech")
    return Path(_fetched(partial(hf_hub_download, _VOICES, stem), name, "speech"))


def pipeline_folder(name: str, role: str) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from sightwise.engine.diffusion import download

    return _fetched(partial(download, name), name, role)


def _fetched(download: Callable[..., T], name: str, role: str) -> T:
    """Goes to the network only for what isn't on disk."""
    try:
        return download(local_files_only=True)
    except Exception:
        note(f"downloading {name}, once")
    try:
        return download()
    except Exception:
        raise ModelError(
            f"can't download {name} from Hugging Face; check the name and the network, "
            f"or give another with --role {role}=MODEL"
        ) from None


def _diffuse(folder: Path, signal: Signal) -> tuple[bytes, str]:
    from sightwise.engine.diffusion import diffuse

    made, rate = diffuse(folder, signal)
    if signal.modality == "image":
        return encoding.png(made), ".png"
    if signal.modality == "sound":
        return encoding.wav(made, rate), ".wav"
    return encoding.mp4((number / rate, frame) for number, frame in enumerate(made)), ".mp4"


async def _from_api(team: Team, endpoint: Endpoint, signal: Signal) -> tuple[bytes, str]:
    if endpoint.provider != "openai" or signal.modality not in ("speech", "image"):
        raise ModelError(f"{endpoint} can't make {signal.modality} here; name a local model")
    if team.budget.limit is not None:
        raise InputError(f"--max-cost needs a price, and that of {endpoint} isn't known")
    require("openai", "openai")
    import openai

    settings, model = team.settings, endpoint.model
    try:
        async with openai.AsyncOpenAI(
            base_url=endpoint.url, timeout=settings.timeout, max_retries=0
        ) as client:
            if signal.modality == "speech":
                spoken = await client.audio.speech.create(
                    model=model, input=signal.text, voice=_API_VOICE, response_format="wav"
                )
                return spoken.content, ".wav"
            # Only DALL-E must be told to send the bytes, and the others refuse to be.
            inline: Any = {"response_format": "b64_json"} if "dall-e" in model else {}
            made = await client.images.generate(model=model, prompt=signal.text, **inline)
    except openai.AuthenticationError:
        raise ModelError(f"{endpoint} refused the key; check {endpoint.traits.key}") from None
    except openai.OpenAIError as error:
        raise CallError(f"{endpoint}: {endpoint.redact(one_line(error))[:300]}") from None
    if not (made.data and made.data[0].b64_json):
        raise CallError(f"{endpoint} sent no image")
    return base64.b64decode(made.data[0].b64_json), ".png"
