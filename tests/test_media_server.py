"""Uploads, long files and chats, over HTTP and on the page."""

import base64
import io
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.senses import senses  # noqa: F401
from tests.serving import data_url, openai_for
from tests.test_conversation import own_router, started  # noqa: F401
from tests.test_page import ask, visit  # noqa: F401
from tests.test_report import ATTACK

pytestmark = pytest.mark.usefixtures("senses")


def upload(client, name):
    return client.post("/v1/uploads", params={"name": name}, content=Path(name).read_bytes())


def test_an_upload_may_be_larger_than_a_request(serve, monkeypatch):
    monkeypatch.setattr("sightwise.server.limits.MAX_BODY_BYTES", 1000)
    file = upload(client := serve(), "show.mp4").json()
    assert (file["kind"], round(file["seconds"])) == ("video", 6)
    asked = {"images": [file["url"]], "question": "When does a blue wall appear?"}
    assert client.post("/v1/ask", json=asked).json()["evidence"][0]["time"] == 4
    frame = client.get(f"/v1/uploads/{file['id']}/picture", params={"time": 4}).content
    assert Image.open(io.BytesIO(frame)).getpixel((9, 9))[2] > 200
    refused = client.post("/v1/locate", json={"image": file["url"], "phrases": ["cup"]})
    assert refused.status_code == 400


def test_uploads_are_bounded(serve, monkeypatch):
    size, client = Path("talk.wav").stat().st_size, serve()
    monkeypatch.setattr("sightwise.server.limits.MAX_UPLOADED_BYTES", 2 * size)
    urls = [upload(client, "talk.wav").json()["url"] for _ in range(3)]
    asked = [client.post("/v1/ask", json={"images": [url], "question": "Lunch?"}) for url in urls]
    assert [reply.status_code for reply in asked] == [404, 200, 200]
    monkeypatch.setattr("sightwise.server.limits.MAX_UPLOAD_BYTES", 100)
    assert client.post("/v1/uploads", content=bytes(101)).status_code == 413
    assert client.post("/v1/uploads", content=iter([bytes(60)] * 2)).status_code == 413
    assert client.post("/v1/uploads", content=b"words").status_code == 400


def test_openais_file_and_audio_parts_are_read(serve, team):
    sound = base64.b64encode(Path("talk.wav").read_bytes()).decode()
    first = [
        {"type": "file", "file": {"file_data": data_url("fares.pdf")}},
        {"type": "input_audio", "input_audio": {"data": sound, "format": "wav"}},
        {"type": "image_url", "image_url": {"url": data_url("red.png")}},
    ]
    messages = [
        {"role": "user", "content": first},
        {"role": "assistant", "content": "Noted."},
        {"role": "user", "content": "What about lunch on the ferry?"},
    ]
    reply = openai_for(serve()).chat.completions.create(model="sightwise/raw", messages=messages)
    assert reply.choices[0].message.content == "I see image 3; page 2 of image 1."
    request = team["main"].requests[-1]
    assert [turn.images for turn in request.turns] == [1, 0, 1]
    assert "served at noon" in request.text


def test_a_chat_over_http_is_saved_and_serves_only_its_own_files(serve):
    client = serve()
    first = client.post("/v1/chat", json={"text": "What?", "files": [data_url("desk.png")]}).json()
    path = f"/v1/conversations/{(id := first['conversation'])}"
    second = client.post("/v1/chat", json={"conversation": id, "text": "Crop the laptop"}).json()
    assert client.get(path).json()["messages"] == first["messages"] + second["messages"]
    crop = client.get(f"{path}/files/{second['messages'][1]['files'][0]['file']}")
    assert (crop.headers["content-type"], crop.content[1:4]) == ("image/png", b"PNG")
    assert client.get(f"{path}/files/chat.json").status_code == 404
    assert client.post("/v1/chat", json={"text": "What?", "files": ["desk.png"]}).status_code == 400
    assert [client.delete(path).status_code, client.get(path).status_code] == [204, 404]


def test_the_page_shows_the_page_that_an_answer_is_from(visit):  # noqa: F811
    ask(page := visit(), "What does the ferry cost?", "fares.pdf")
    expect(page.get_by_role("img", name="fares.pdf, page 2")).to_be_visible()
    expect(page.get_by_role("img")).to_have_count(1)
    page.set_input_files("[name=images]", "talk.wav")
    expect(page.locator("#asking .drop")).to_contain_text("talk.wav")
    page.get_by_role("button", name="Ask").click()
    expect(page.locator("blockquote")).to_contain_text("0:0")


@pytest.mark.usefixtures("started")
def test_the_page_chats_shows_outputs_and_keeps_a_failed_message(visit, team):  # noqa: F811
    def say(text, replies):
        page.get_by_label("Message").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("#messages .assistant p:not([aria-busy])")).to_have_count(replies)
        expect(page.get_by_role("button", name="Send")).to_be_visible()

    page = visit("/#chat")
    team["main"].script = lambda _: ATTACK
    page.set_input_files("[name=files]", "desk.png")
    say("What is it?", 1)
    expect(page.locator("#messages .assistant")).to_have_text(ATTACK)
    say("Crop the laptop", 2)
    say("Read that aloud", 3)
    say("Crop the dog", 3)
    expect(page.get_by_role("alert")).to_contain_text("wasn't found")
    expect(page.get_by_label("Message")).to_have_value("Crop the dog")
    page.reload()
    expect(page.get_by_alt_text("crop-2.png")).to_have_js_property("naturalWidth", 96)
    expect(page.locator("audio")).to_have_js_property("duration", 1)
    page.once("dialog", lambda dialog: dialog.accept())
    page.locator("#forget").click()
    expect(page.locator("#messages article")).to_have_count(0)
    expect(page.locator("#saved option")).to_have_count(1)
