"""Questions about documents, video and audio."""

import io
import json
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import sightwise
from sightwise import InputError, ModelError
from sightwise.core import moments
from sightwise.core.media import SAMPLE_RATE
from sightwise.engine.transcriber import _windows
from sightwise.media import encoding
from sightwise.media.loading import load_media
from sightwise.methods.passages import _parts
from tests import files
from tests.senses import senses  # noqa: F401

pytestmark = pytest.mark.usefixtures("senses")


def places(answer):
    return [(region.page, region.time) for region in answer.evidence]


def tiff(*pages, **options):
    pages[0].save(buffer := io.BytesIO(), "TIFF", save_all=True, append_images=pages[1:], **options)
    return buffer.getvalue()


def test_the_page_that_suits_is_shown_quoted_and_named(cli, team):
    code, out, _ = cli("ask", "fares.pdf", "What does the ferry cost?", "--json")
    answer = json.loads(out)
    assert (code, answer["prediction"]) == (0, "I see page 2 of fares.pdf.")
    assert [region["page"] for region in answer["evidence"]] == [2]
    assert answer["explanation"] == "From page 2 of 3."
    prompt = team["main"].requests[-1].text
    assert "nine euros" in prompt
    assert "Bicycles" not in prompt


@pytest.mark.parametrize(
    ("question", "said", "page"),
    [
        ("Which page mentions bicycles?", "3", 3),
        ("What is on page 1, about the ferry?", "I see page 1 of fares.pdf.", 1),
        ("What does the ferry cost, and on which page?", "I see page 2 of fares.pdf.", 2),
        ("What is on the last page?", "I see page 3 of fares.pdf.", 3),
    ],
)
def test_pages_are_asked_for_and_named(question, said, page):
    answer = sightwise.ask("fares.pdf", question)
    assert (answer.value, places(answer)) == (said, [(page, None)])


def test_a_summary_gets_every_page_or_says_that_it_did_not(team):
    assert sightwise.ask("fares.pdf", "Summarize it.").explanation == "From all of its 3 pages."
    assert all(word in team["main"].requests[-1].text for word in ("Trains", "ferry", "Bicycles"))
    long = files.pdf([f"Chapter {n}. " + "Some words. " * 100 for n in range(60)])
    assert "parts of" in sightwise.ask(long, "Summarize it.").explanation


def test_each_page_of_a_scan_is_read_once_for_all_questions(team):
    texts = {(255, 0, 0): "Apples are ripe.", (0, 0, 255): "Plums are sour."}
    reader = team.add("ocr", lambda r: texts[r.media[0].decode().getpixel((0, 0))], kind="reader")
    scan = tiff(Image.new("RGB", (40, 60), "red"), Image.new("RGB", (30, 50), "blue"))
    plums, apples = (
        sightwise.ask(scan, f"How are the {fruit}?", roles={"reader": "ocr"})
        for fruit in ("plums", "apples")
    )
    assert (places(plums), places(apples)) == ([(2, None)], [(1, None)])
    assert plums.evidence[0].box == (0, 0, 30, 50)
    assert len(reader.requests) == 2


def test_a_tiffs_thumbnail_is_no_page():
    picture, small = Image.new("RGB", (40, 60)), Image.new("RGB", (4, 6))
    small.encoderinfo = {"tiffinfo": {254: 1}}
    assert load_media(tiff(picture, small)).kind == "image"


def test_passages_lose_no_word():
    text = "Short one. " + "word " * 300 + "x" * 900 + "\nrow 1\trow 2\n\u8868" * 80
    assert "".join("".join(_parts(text)).split()) == "".join(text.split())
    assert max(map(len, _parts(text))) <= 400


def test_when_gives_the_scenes_time_and_watches_once(team):
    found = [sightwise.ask("show.mp4", f"When does a {c} wall appear?") for c in ("blue", "lime")]
    assert [answer.value for answer in found] == ["0:04", "0:02"]
    assert [answer.to_dict()["evidence"][0]["time"] for answer in found] == [4, 2]
    assert sum(bool(request.media) for request in team["matcher"].requests) == 1
    assert not team["transcriber"].requests


def test_what_is_not_in_a_video_is_not_placed():
    answer = sightwise.ask("show.mp4", "When does a unicorn appear?")
    assert (answer.status, answer.evidence) == ("abstained", ())


def test_a_detector_finds_what_the_others_missed():
    answer = sightwise.ask("show.mp4", "When does a laptop appear?")
    assert (answer.evidence[0].label, answer.confidence) == ("laptop", 0.98)
    assert sightwise.ask("show.mp4", "When does a laptop first appear?").value == "0:00"
    assert sightwise.ask("show.mp4", "When is a laptop last seen?").value == "0:04"


@pytest.mark.parametrize(
    ("question", "times"),
    [
        ("What is on the lime wall?", ["0:02"]),
        ("What is shown at 0:05?", ["0:05"]),
        ("What happens in the video?", ["0:00", "0:02", "0:04"]),
    ],
)
def test_the_question_picks_the_frames(question, times):
    seen = "; ".join(f"show.mp4 at {time}" for time in times)
    assert sightwise.ask("show.mp4", question).value.rstrip(".") == f"I see {seen}"


@pytest.mark.parametrize("name", ["talk.wav", "show.mp4"])
def test_speech_is_quoted_with_its_time(team, name):
    answer = sightwise.ask(name, "What do they say about lunch?")
    assert (answer.evidence[0].label, answer.evidence[0].time) == ("Lunch is served at noon.", 2)
    assert "[0:02] Lunch is served at noon." in team["main"].requests[-1].text
    assert sightwise.ask(name, "When is the gap mentioned?").value == "0:04"
    assert len(team["transcriber"].requests) == 1


def test_evidence_names_its_own_file_among_several(cli):
    answer = sightwise.ask(["red.png", "talk.wav", "fares.pdf"], "Is lunch on the ferry free?")
    assert [(r.image, r.page, r.time) for r in answer.evidence] == [(1, None, 2), (2, 2, None)]
    assert answer.picture().width > 900


def test_a_run_takes_them_all_and_a_bad_one_fails_alone(photos):
    Path("torn.pdf").write_bytes(b"%PDF-1.4 torn")
    sightwise.run(".", "out.jsonl", questions="What about the ferry or lunch?", method="direct")
    rows = {
        row["image"]: row for row in map(json.loads, Path("out.jsonl").read_text().splitlines())
    }
    assert rows["fares.pdf"]["evidence"][0]["page"] == 2
    assert rows["talk.wav"]["evidence"][0]["time"] == 2
    assert [name for name, row in rows.items() if row["status"] == "failed"] == ["torn.pdf"]


@pytest.mark.parametrize(
    ("rotation", "corner"), [(0, (0, 0)), (-90, (1, 0)), (180, (1, 1)), (90, (0, 1))]
)
def test_a_phones_video_arrives_upright(rotation, corner):
    stored = Image.new("RGB", (64, 32))
    stored.paste("white", (0, 0, 16, 16))
    recording = load_media(files.video([stored] * 5, rotation=rotation)).recording
    cut = load_media(encoding.clip(recording, 0, 1)).recording
    for image in (recording.frame(0.2), next(recording.stills()).image, cut.frame(0)):
        assert image.size == ((32, 64) if rotation % 180 else (64, 32))
        spot = [abs(side * edge - 4) for side, edge in zip(corner, image.size, strict=True)]
        assert min(image.getpixel(tuple(spot))) > 200


def test_a_change_within_a_scene_gets_a_still_and_a_still_picture_gets_one():
    grey, marked = (Image.new("RGB", (128, 128), "grey") for _ in range(2))
    marked.paste("yellow", (0, 0, 24, 24))
    stills = load_media(files.video([grey] * 60 + [marked] * 60)).recording.stills()
    assert [still[:2] for still in stills] == [(0, 0), (6, 0)]


def test_long_sound_is_cut_at_pauses_and_loses_nothing():
    samples = files.tone(70)[0]
    samples[27 * SAMPLE_RATE : 28 * SAMPLE_RATE] = 0
    starts, windows = zip(*_windows(np.array_split(samples, 999)), strict=True)
    assert 27 < starts[1] < 28
    assert max(map(len, windows)) <= 30 * SAMPLE_RATE
    assert np.array_equal(np.concatenate(windows), samples)


def encrypted_video():
    keys = {"encryption_key": "1" * 32, "encryption_kid": "2" * 32}
    options = {"encryption_scheme": "cenc-aes-ctr", **keys}
    with av.open(buffer := io.BytesIO(), "w", "mp4", options=options) as file:
        stream = file.add_stream("libx264", 10, width=64, height=48)
        for frame in [av.VideoFrame.from_image(Image.effect_noise((64, 48), 50)), None]:
            file.mux(stream.encode(frame))
    return buffer.getvalue()


def locked_pdf():
    keys = f"/O<{'1' * 64}>/U<{'2' * 64}>"
    return files.pdf(["x"], f"/Encrypt<</Filter/Standard/V 1/R 2/P -4{keys}>>/ID[<00><00>]")


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.pdf", lambda: files.pdf(["x"])[:60], "is corrupt"),
        ("a.pdf", locked_pdf, "is encrypted"),
        ("a.pdf", lambda: files.pdf([""] * 5001), "the limit is 5,000 pages"),
        ("a.mp4", lambda: Path("show.mp4").read_bytes()[:3000], "is corrupt"),
        ("a.mp4", encrypted_video, "is encrypted"),
        (
            "a.mp4",
            lambda: encoding.mp4((t, Image.new("RGB", (8, 8))) for t in range(0, 24_000, 1000)),
            "6 hours",
        ),
        ("a.mp4", lambda: b"#EXTM3U\n#EXTINF:6,\nshow.mp4\n#EXT-X-ENDLIST\n", "isn't supported"),
        ("a.wav", lambda: files.wav(1)[:20], "is corrupt"),
        ("a.wav", lambda: files.wav(1, volume=0), "is silent"),
    ],
)
def test_a_bad_file_gets_one_line(cli, team, name, make, cause):
    team["transcriber"].script = lambda _: "[]"
    Path(name).write_bytes(make())
    code, out, err = cli("ask", name, "What is in the corner?")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert name in err
    assert cause in err


@pytest.mark.parametrize("question", ["What is on page 4?", "What is shown at 1:00?"])
def test_a_place_past_the_end_is_refused(question):
    with pytest.raises(InputError, match=r"its last is 3|ends at 0:0[67]"):
        sightwise.ask("fares.pdf" if "page" in question else "show.mp4", question)


@pytest.mark.parametrize(
    ("name", "extra"), [("show.mp4", "recordings"), ("fares.pdf", "documents")]
)
def test_a_missing_extra_gives_its_command(monkeypatch, name, extra):
    monkeypatch.setattr("sightwise.core.extras.find_spec", lambda _: None)
    with pytest.raises(ModelError, match=rf"pip install '.*\[{extra}\]'"):
        sightwise.ask(name, "What is it?")


def test_work_on_one_picture_says_what_it_leaves_out(caplog):
    assert sightwise.locate("fares.pdf", "cup")
    assert "only the first of fares.pdf's 3 pages" in caplog.text
    with pytest.raises(InputError, match="is a recording"):
        sightwise.locate("show.mp4", "cup")


@pytest.mark.parametrize(
    ("question", "thing"),
    [
        ("When does a dog first appear in the video?", "a dog"),
        ("At what time is the red bus shown?", "the red bus"),
        ("When can I see a kite?", "a kite"),
        ("At what point does the man fall?", "the man fall"),
        ("When was this bridge built?", None),
        ("When is the meeting?", None),
        ("What time does the clock show?", None),
        ("When does she say the shop will open?", None),
    ],
)
def test_a_place_in_a_recording_is_told_from_a_date(question, thing):
    assert (moments.sought(question) if moments.asks_when(question) else None) == thing


def test_times_are_read_and_written():
    assert moments.times_in("1:05, 1:00:02, 9 s, 2 to 3 minutes, 4 dogs") == [65, 3602, 9, 120, 180]
    assert [*map(moments.clock, (0, 4.2, 3600))] == ["0:00", "0:05", "1:00:00"]


@pytest.mark.parametrize(
    ("container", "picture", "sound", "options"),
    [
        ("mp3", None, "libmp3lame", {}),
        ("mp3", None, "libmp3lame", {"id3v2_version": "0"}),
        ("flac", None, "flac", {}),
        ("ogg", None, "libopus", {}),
        ("adts", None, "aac", {}),
        ("aiff", None, "pcm_s16be", {}),
        ("webm", None, "libopus", {"live": "1"}),
        ("webm", "libvpx", "libopus", {}),
        ("mov", "libx265", "aac", {}),
        ("avi", "mpeg4", "libmp3lame", {}),
        ("mpegts", "libx264", "aac", {}),
        ("mpeg", "mpeg2video", "mp2", {}),
        ("flv", "libx264", "aac", {}),
        ("asf", "wmv2", "mp2", {}),
    ],
)
def test_common_formats_are_known_by_their_content(container, picture, sound, options):
    with av.open("show.mp4") as source, av.open("copy", "w", container, options) as copy:
        streams = {"audio": copy.add_stream(sound, 48_000, layout="stereo")}
        if picture:
            streams["video"] = copy.add_stream(picture, 25, width=64, height=48)
        for frame in source.decode(**dict.fromkeys(streams, 0)):
            copy.mux(streams["video" if hasattr(frame, "width") else "audio"].encode(frame))
        for stream in streams.values():
            copy.mux(stream.encode(None))
    recording = load_media("copy").recording
    assert recording.has_picture == bool(picture)
    assert recording.seconds == pytest.approx(6, abs=0.7)
    assert sum(map(len, recording.sound())) / SAMPLE_RATE == pytest.approx(6, abs=0.3)
    if picture:
        shown = [recording.frame(still.time).getpixel((9, 9)) for still in recording.stills()]
        assert [*map(np.argmax, shown)] == [0, 1, 2]


def test_narration_about_a_thing_does_not_pull_the_frame_away_from_it(team):
    team["transcriber"].script = lambda _: '[[0, 2, "What a blue wall that will be."]]'
    answer = sightwise.ask("show.mp4", "What is on the blue wall?")
    assert [(region.label[:4], region.time) for region in answer.evidence] == [
        ("0:04", 4),
        ("What", 0),
    ]
