"""Recordings in and signals out, with tiny random models."""

import json
from pathlib import Path
from unittest.mock import AsyncMock

import numpy as np
import pytest
from PIL import Image

import sightwise
from sightwise import InputError
from sightwise.chat.conversation import Conversation
from sightwise.instructing.llava import read_samples
from sightwise.media import encoding
from tests import tiny
from tests.teaching import COLOURS, swatches, table, tune

pytest.importorskip("av")
pytest.importorskip("diffusers")


def captioned_files():
    for n, (image, colour) in enumerate(swatches(18)):
        frames = [(second / 2, Image.open(image)) for second in range(3)]
        Path(f"{n}.mp4").write_bytes(encoding.mp4(frames))
        pitch = 300 * (1 + n % 3) ** 2 + n
        tone = np.sin(np.arange(15_000) * 2 * np.pi * pitch / 16_000).astype("f") / 2
        Path(f"{n}.wav").write_bytes(encoding.wav(tone, 16_000))
        yield from ((f"{n}.mp4", colour), (f"{n}.wav", colour))


def test_instruct_makes_dialogues_that_switch_modality(photos):
    source = table(captioned_files(), ("image", "caption"))
    sightwise.instruct(source, "talk.json", kinds="switching")
    samples = read_samples(Path("talk.json"))
    files = [file for sample in samples for file in sample.images]
    assert len(files) == len(set(files)) == 36
    assert {s for sample in samples for s in sample.signals} == {
        "",
        "speech",
        "image",
        "sound",
        "video",
    }
    assert any(sample.shown == (1, 0, 1, 0) for sample in samples)
    assert {answer for sample in samples for _, answer in sample.exchanges} == set(COLOURS)


def test_each_projection_carries_its_input_and_the_model_runs_in_chat(
    photos, checkpoint, monkeypatch
):
    from tests import tiny_diffusion

    turns = [("human", "<image>What?"), ("gpt", None), ("human", "Draw it."), ("gpt", None)]
    items = [
        {"image": file, "conversations": [{"from": who, "value": t or colour} for who, t in turns]}
        for file, colour in captioned_files()
    ]
    for item in items:
        item["conversations"][-1]["signal"] = "image"
    Path("talk.json").write_text(json.dumps(items))
    tuned = tune(
        "talk.json",
        "omni",
        model=checkpoint("chatty"),
        audio_encoder=tiny.save_whisper(photos / "whisper"),
        video_encoder=tiny.save_parts(photos)["encoder"],
        decoders={"image": tiny_diffusion.save(tiny_diffusion.image, photos / "painter")},
        epochs=30,
        learning_rate=4e-3,
        held_out=0.3,
        precision="fp32",
    )
    assert [change.name.split(",")[0] for change in tuned.changes] == [
        *["loss"] * 3,
        "image conditioning error",
    ]
    assert all(change.after < change.before / 2 for change in tuned.changes), tuned.changes

    from sightwise.engine import diffusion

    monkeypatch.setattr("sightwise.chat.turns.wish_in", AsyncMock(return_value=True))
    signals, diffuse = [], diffusion.diffuse
    monkeypatch.setattr(diffusion, "diffuse", lambda f, s: (signals.append(s), diffuse(f, s))[1])
    for file, colour in (("0.wav", "red"), ("1.mp4", "green")):
        chat = Conversation(model="omni")
        described = chat.send("What?", file)
        assert (described.text, described.files) == (colour, ())
        drawn = chat.send("Draw it.")
        assert (drawn.text, [made.kind for made in drawn.files]) == (colour, ["image"])
    first, second = (np.array(signal.conditioning) for signal in signals)
    assert first.shape == (tiny_diffusion.TOKENS, tiny_diffusion.WIDTH)
    assert not np.allclose(first, second, atol=0.1)

    monkeypatch.setattr("sightwise.engine.perceiving.LONGEST_SECONDS", 0)
    with pytest.raises(InputError, match=r"2\.wav is too long"):
        sightwise.ask("2.wav", "What?", model="omni")
