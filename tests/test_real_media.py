"""Pretrained weights on speech, video and scans. They download on first use."""

import asyncio
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import sightwise
from benchmarks.long_files import scan
from sightwise.core.settings import DECODERS, ROLES, Settings
from sightwise.media import encoding
from sightwise.media.loading import load_media
from sightwise.models import decoders
from sightwise.models.weights import find_weights
from sightwise.operations import words_in
from tests import files
from tests.conftest import EXAMPLES

pytestmark = [pytest.mark.real_model, pytest.mark.usefixtures("photos")]


def said(text):
    return asyncio.run(decoders.speak(DECODERS["speech"], text))


@pytest.fixture(autouse=True)
def steady_voice(monkeypatch):
    """Piper draws noise for each sentence, and Whisper mishears some draws."""

    def without_noise(path, load=decoders._voice):
        voice = load(path)
        voice.config.noise_scale = voice.config.noise_w_scale = 0
        return voice

    monkeypatch.setattr(decoders, "_voice", without_noise)


@pytest.fixture
def matcher():
    """Some mirrors of the hub lack it. `test_matcher` checks the same code with tiny weights."""
    try:
        find_weights(ROLES["matcher"])
    except sightwise.ModelError as error:
        pytest.skip(str(error))


def test_a_spoken_question_gets_a_spoken_answer(cli):
    Path("question.wav").write_bytes(encoding.wav(*said("What animal is in this picture?")))
    code, out, err = cli("ask", str(EXAMPLES / "coffee.jpg"), "question.wav", "--speak", "red.png")
    assert (code, "end its name with .wav" in err) == (2, True)
    code, out, err = cli("ask", str(EXAMPLES / "cat.jpg"), "question.wav", "--speak", "answer.wav")
    assert (code, out.strip().lower()) == (0, "cat")
    assert load_media("answer.wav").kind == "audio"
    chat = sightwise.Conversation(detail="low")
    (speech,) = chat.send("", EXAMPLES / "cat.jpg", voice="question.wav").files
    assert "cat" in words_in(load_media(speech.path), Settings()).lower()
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_speech_past_the_first_window_has_its_time():
    (first, rate), (second, _) = (
        said("The museum opens in spring."),
        said("Tickets are sold online."),
    )
    quiet = np.zeros(70 * rate - len(first), np.float32)
    recording = encoding.wav(np.concatenate([first, quiet, second]), rate)
    (found,) = sightwise.ask(recording, "When are tickets mentioned?").evidence
    assert "online" in found.label
    assert found.time == pytest.approx(70, abs=1.5)


@pytest.mark.parametrize("sound", ["silence", "tone", "noise"])
def test_no_words_are_invented(sound):
    noise = np.random.default_rng(0).normal(0, 0.05, 80_000).astype(np.float32)
    samples = {"silence": 0 * noise, "tone": files.tone(5)[0], "noise": noise}[sound]
    with pytest.raises(sightwise.InputError, match="is silent, or holds no speech"):
        sightwise.ask(encoding.wav(samples, 16_000), "What is said?")


def test_things_are_found_in_their_scenes(matcher):
    photos = [Image.open(EXAMPLES / f"{name}.jpg") for name in ("coffee", "rocket", "cat")]
    video = files.video(ImageOps.fit(photo, (320, 240)) for photo in photos for _ in range(30))
    asked = (f"When does {thing} appear?" for thing in ("a cat", "a rocket", "a cup of coffee"))
    assert [sightwise.ask(video, text).value for text in asked] == ["0:06", "0:03", "0:00"]


def test_a_scan_is_read():
    Path("text.pdf").write_bytes(files.pdf(["Trains leave hourly.", "The boat fare is 9 euros."]))
    scan(Path("text.pdf"), Path("scan.pdf"))
    assert sightwise.ask("scan.pdf", "Which page gives the price of the ferry?").value == "2"


def test_a_page_with_only_a_photo_is_found(matcher):
    photos = [Image.open(EXAMPLES / f"{name}.jpg") for name in ("coffee", "cat", "rocket")]
    photos[0].save("album.tif", save_all=True, append_images=photos[1:])
    assert sightwise.ask("album.tif", "Which page shows a cat?").value == "2"
