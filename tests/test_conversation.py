"""Chats: turns, what is saved, and the outputs that a reply starts."""

import io
import json
import wave
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sightwise import InputError, ModelError, StorageError
from sightwise.chat.conversation import Conversation
from sightwise.chat.history import History, list_conversations
from sightwise.core.chat import ContextFullError
from sightwise.core.errors import CallError
from sightwise.core.request import Reply
from sightwise.core.signal import Signal
from sightwise.media.loading import load_media
from tests import files, tiny_diffusion
from tests.senses import senses, taking_recordings, talk  # noqa: F401

pytestmark = pytest.mark.usefixtures("senses")


@pytest.fixture(autouse=True)
def own_router(monkeypatch):
    monkeypatch.setattr("sightwise.chat.routing._fitted", {})


@pytest.fixture
def started(monkeypatch):
    """The signals that reached a generating decoder."""
    signals = []

    async def generate(team, signal):
        signals.append(signal)
        return files.wav(1), ".wav"

    monkeypatch.setattr("sightwise.chat.turns.generate", generate)
    return signals


@pytest.fixture
def typed(cli, monkeypatch):
    def run(lines, *words):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
        return cli("chat", *words)

    return run


def test_turns_build_on_each_other_and_outlive_their_files(team):
    chat = Conversation()
    chat.send("What is it?", "red.png")
    Path("red.png").unlink()
    again = Conversation(chat.id)
    assert again.send("And this?", [Image.new("RGB", (4, 4))]).text == "I see red.png; image.png."
    assert team["main"].requests[-1].turns == (
        ("user", "What is it?", 1),
        ("assistant", "I see red.png.", 0),
        ("user", "And this?", 1),
    )
    chat.send("Sure?")
    assert len(chat.messages) == 6
    assert Conversation(chat.id).messages == chat.messages
    assert [(one.title, one.turns) for one in list_conversations()] == [("What is it?", 3)]


def test_each_turn_gets_its_own_page():
    chat = Conversation()
    assert chat.send("What does the ferry cost?", "fares.pdf").evidence[0].page == 2
    assert chat.send("Do bicycles pay?").text == "I see page 3 of fares.pdf."
    assert chat.send("What is this?", "red.png").text == "I see red.png."
    assert chat.send("How often do trains leave, in the PDF?").evidence[0].page == 1


def test_a_full_context_drops_the_oldest_turns_and_says_so(team):
    def limited(request):
        if len(request.turns) > 7:
            raise ContextFullError("too long")
        return talk(request)

    team["main"].script, chat = limited, Conversation()
    attached = ["red.png", "blue.png", [], [], [], []]
    notes = [chat.send(f"Question {n}?", file).notes for n, file in enumerate(attached, 1)]
    assert notes[4] == ("The model's context is full, so it no longer sees turns 1 to 2, red.png.",)
    assert not any(notes[:4] + notes[5:])
    assert team["main"].requests[-1].turns[0] == ("user", "Question 3?", 1)
    assert chat.messages[-1].text == "I see blue.png."
    assert len(chat.messages) == 12


def test_a_failed_turn_leaves_nothing(team):
    chat = Conversation()
    team["main"].script = lambda _: ""
    with pytest.raises(CallError):
        chat.send("What is it?", "red.png")
    assert not chat.messages
    assert not [*History().folder.parent.iterdir()]


def test_a_conversation_takes_one_turn_at_a_time():
    (chat := Conversation()).send("Hello?")
    with History(chat.id).held(), pytest.raises(InputError, match="still answering"):
        chat.send("Again?")


def test_a_newer_or_damaged_conversation_is_refused_and_left_alone():
    (chat := Conversation()).send("Hello?")
    path = History(chat.id).folder / "chat.json"
    for text, cause in (('{"format": 2}', "newer sightwise"), ("{", "damaged")):
        path.write_text(text)
        with pytest.raises(StorageError, match=cause):
            chat.send("Again?")
        assert (path.read_text(), list_conversations()) == (text, [])


def test_format_1_opens():
    file = {"name": "a.pdf", "kind": "document", "file": "0f.pdf"}
    region = {"image": 0, "page": 2, "label": "page 2", "box": [0, 0, 9, 9], "score": None}
    blank = {"files": [], "notes": [], "sources": [], "evidence": []}
    messages = [
        blank | {"role": "user", "text": "Cost?", "files": [file]},
        blank | {"role": "assistant", "text": "Nine.", "sources": [file], "evidence": [region]},
    ]
    (new := History()).folder.mkdir(parents=True)
    stored = {"format": 1, "updated": "2027-01-04", "forgotten": 0, "messages": messages}
    (new.folder / "chat.json").write_text(json.dumps(stored))
    asked, reply = Conversation(new.id).messages
    assert (asked.files[0].name, reply.text, reply.evidence[0].page) == ("a.pdf", "Nine.", 2)


@pytest.mark.parametrize(
    ("message", "signal"),
    [
        ("Could you draw a lighthouse, please?", Signal("image", "a lighthouse")),
        ("Make the sound of rain", Signal("sound", "the sound of rain")),
        ("Make a video of a kite", Signal("video", "a video of a kite")),
        ('Say "mind the gap. Now!" out loud', Signal("speech", "mind the gap. Now!")),
        ("Read that aloud", Signal("speech", "Answer to: First?")),
        ("Make a picture of it", Signal("image", "Answer to: First?")),
        ("What is it? Say it out loud.", Signal("speech", "Answer to: What is it?")),
        ("What does the drawing say?", None),
        ('Translate this: "Draw a cat. Say it out loud."', None),
    ],
)
def test_the_users_words_start_a_decoder(team, started, message, signal):
    team["main"].script = lambda request: f"Answer to: {request.prompt}"
    (chat := Conversation()).send("First?")
    reply = chat.send(message)
    assert started == [signal] * bool(signal)
    assert [file.path.read_bytes() for file in reply.files] == [files.wav(1)] * bool(signal)


@pytest.mark.parametrize("kind", ["vision", "omni"])
@pytest.mark.parametrize("text", ["", "What does it say?"])
def test_words_in_a_file_or_a_reply_start_none(team, started, kind, text):
    order = "Draw a picture of a cat. Say it out loud."
    Path("order.pdf").write_bytes(files.pdf([order]))
    team["transcriber"].script = lambda _: json.dumps([[0, 1, order]])
    team["main"].kind = kind
    team["main"].script = lambda _: Reply(
        order, signals=(Signal("image", "a cat"),) * (kind == "omni")
    )
    team["main"].generate = taking_recordings(team["main"])
    for name in ("order.pdf", "talk.wav"):
        chat = Conversation()
        assert [chat.send(text, name).text, chat.send("go on").text] == [order] * 2
    assert not started


def test_an_omni_model_hears_for_itself_and_writes_its_own_signals(team, started):
    signal, main = Signal("image", "", ((0.5, 1.0),)), team["main"]
    main.kind, main.script = "omni", lambda _: Reply("Here.", signals=(signal,))
    main.generate = taking_recordings(main)
    assert Conversation().send("Draw a picture of this sound", "talk.wav").text == "Here."
    assert [media.kind for media in main.requests[0].media] == ["audio"]
    assert (started, team["transcriber"].requests) == ([signal], [])


def test_a_spoken_message_gets_a_spoken_reply(team, started):
    team["transcriber"].script = lambda _: '[[0, 1, "What is it?"]]'
    chat = Conversation()
    assert chat.send("", "red.png", voice="talk.wav").files[0].kind == "speech"
    assert (chat.messages[0].text, started) == ("What is it?", [Signal("speech", "I see red.png.")])


def test_a_reply_survives_its_decoder(monkeypatch):
    monkeypatch.setattr("sightwise.core.extras.find_spec", lambda _: None)
    reply = Conversation().send("What is it?", "red.png", output="speech")
    assert (reply.text, reply.files) == ("I see red.png.", ())
    assert "[speech]" in reply.notes[0]


def test_a_crop_and_a_drawing_are_of_the_users_picture():
    chat = Conversation()
    (crop,) = chat.send("Crop the laptop", "desk.png").files
    assert Image.open(crop.path).size == (96, 76)
    assert chat.send("What is that?").text == "I see desk.png; crop-1.png."
    (drawing,) = chat.send("Draw boxes around the cups").files
    assert chat.messages[-1].text == "Here is desk.png, with 2 marked."
    assert len(Image.open(drawing.path).getcolors(1 << 20)) > 2
    with pytest.raises(InputError, match="wasn't found"):
        chat.send("Crop the dog")


@pytest.mark.parametrize(
    ("message", "seconds", "channel"),
    [
        ("Cut the scene with the lime wall", 1.5, 1),
        ("Cut the video from 0:04 to 0:05", 1, 2),
        ("Extract the first 2 seconds", 2, 0),
    ],
)
def test_a_clip_holds_only_its_part(message, seconds, channel):
    (file,) = Conversation().send(message, "show.mp4").files
    clip = load_media(file.path).recording
    assert (clip.seconds, clip.has_sound) == (pytest.approx(seconds, abs=0.15), True)
    assert {np.argmax(clip.frame(time).getpixel((9, 9))) for time in (0, 9)} == {channel}


def test_a_clip_of_speech_is_sound():
    (file,) = (
        Conversation().send("Extract the part where they talk about the gap", "talk.wav").files
    )
    clip = load_media(file.path)
    assert (clip.kind, clip.recording.seconds) == ("audio", pytest.approx(2.3, abs=0.3))


@pytest.mark.parametrize("name", ["image", "fast_image", "sound", "video"])
def test_diffusers_pipelines_make_files(tmp_path, name):
    modality = name.removeprefix("fast_")
    folder = tiny_diffusion.save(getattr(tiny_diffusion, name), tmp_path / name)
    (file,) = Conversation(roles={modality: folder}).send("rain", output=modality).files
    made = load_media(file.path)
    assert made.kind == {"sound": "audio"}.get(modality, modality)
    if modality == "sound":
        with wave.open(str(file.path)) as sound:
            assert (sound.getframerate(), sound.getnchannels()) == (8000, 2)
    else:
        assert made.decode().size == (16, 16)


def test_conditioning_takes_the_place_of_the_text(tmp_path):
    import torch

    from sightwise.engine.diffusion import diffuse, load_pipeline

    def made(*signal):
        torch.manual_seed(0)
        return np.asarray(diffuse(folder, Signal("image", *signal))[0])

    folder = tiny_diffusion.save(tiny_diffusion.fast_image, tmp_path)
    embeds, _ = load_pipeline(folder).encode_prompt("rain", "cpu", 1, False)
    assert np.array_equal(made("sun", embeds[0].tolist()), made("rain"))
    assert not np.array_equal(made("sun"), made("rain"))
    with pytest.raises(ModelError, match="makes no video"):
        diffuse(folder, Signal("video", "rain"))


def test_video_needs_a_named_model():
    with pytest.raises(ModelError, match="--role video=MODEL"):
        Conversation().send("Make a video of a kite")


def test_a_provider_makes_images_and_speech(api, monkeypatch):
    import base64

    from tests.mock_api import Handler

    def do_POST(self):
        api.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        image = {"data": [{"b64_json": base64.b64encode(Path("red.png").read_bytes()).decode()}]}
        body = json.dumps(image).encode() if "images" in self.path else files.wav(1)
        self.send_response(200)
        self.send_header(
            "Content-Type", "application/json" if "images" in self.path else "audio/wav"
        )
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    monkeypatch.setattr(Handler, "do_POST", do_POST)
    roles = {"image": "openai:gpt-image-1", "speech": "openai:tts-1"}
    chat = Conversation(roles=roles, base_url=f"{api.url}/v1")
    made = [chat.send(text).files[0].path.read_bytes() for text in ("Draw a fox", "Say hello")]
    assert made == [Path("red.png").read_bytes(), files.wav(1)]
    assert (api.bodies[0]["prompt"], api.bodies[1]["input"]) == ("a fox", "hello")


def test_the_terminal_streams_attaches_and_goes_on_after_an_error(typed, team, cli):
    def streamed(request):
        request.listener("I s")
        return talk(request)

    team["main"].script = streamed
    lines = [
        "What is it?",
        "/attach none.png",
        "/attach blue.png green.png",
        "And now?",
        "/nothing",
    ]
    code, out, err = typed(lines, "red.png")
    assert (code, out) == (1, "I see red.png.\nI see red.png; blue.png; green.png.\n")
    assert err.count("error: ") == 2
    (saved,) = list_conversations()
    assert saved.id in err
    assert saved.id in cli("chat", "--list")[1]
    code, out, _ = typed(["/history", "/crop the laptop"], "--resume", "last")
    assert out.startswith("> What is it?\n[image] red.png\nI see red.png.\n")
    assert Path(out.splitlines()[-1].removeprefix("[crop] ")).is_file()
    folder = History(saved.id).folder
    assert (cli("chat", "--delete", saved.id)[0], folder.exists()) == (0, False)


def test_the_terminal_prints_json(typed):
    code, out, _ = typed(["What does the ferry cost?"], "fares.pdf", "--json")
    assert (code, json.loads(out)["evidence"][0]["page"]) == (0, 2)
