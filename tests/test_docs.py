"""The docs' examples run, their links lead somewhere, and the reference leaves nothing out."""

import io
import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import typer

import sightwise
from sightwise.cli import app
from sightwise.cli.defaults import read_defaults
from sightwise.cli.options import SHARED, with_ray_address
from tests import files, scene
from tests.conftest import EXAMPLES, ROOT
from tests.senses import senses  # noqa: F401
from tests.test_tables import write

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
COMMANDS = typer.main.get_command(app).commands
NOT_RUN = re.compile(
    r"\bDATA\b|\bNAME\b|--ray|\b(s3|gs)://|sightwise (serve|mcp)|\btuned?\b"
    r"|--kind regions|--kind switching|--batch|--speak|aloud"
)
"""These need a data set, a service or real weights. They have their own tests, and are parsed."""

every_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)


def blocks(path):
    return re.findall(r"^```(\w+)\n(.*?)^```$", path.read_text(), re.DOTALL | re.MULTILINE)


def reply(request):
    if request.schema and "objects" not in request.schema.get("properties", {}):
        return '{"name": "cat", "colour": "grey"}'
    return scene.chat(request)


@pytest.fixture
def folder(senses, team, monkeypatch):  # noqa: F811
    """The files that the examples name. Each model, an API's too, is a scripted one."""
    monkeypatch.setattr("sightwise.models.team.split_name", lambda _: None)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    monkeypatch.setattr("sightwise.chat.routing._fitted", {})
    team["main"].script = reply
    for name in ("examples", "photos"):
        shutil.copytree(EXAMPLES, name)
    rows = [
        {"image": f"{colour}.png", "question": f"Is there a cup on shelf {n}?", "answer": "yes"}
        for colour in ("red", "green", "blue")
        for n in range(15)
    ]
    for name in ("questions.csv", "labelled.csv"):
        write(Path(name), rows)
    write(Path("answers.xlsx"), [row | {"prediction": "yes"} for row in rows])
    Path("thing.json").write_text(json.dumps({"properties": {"name": {"type": "string"}}}))
    coco = {
        "images": [{"id": 0, "file_name": "cat.jpg"}, {"id": 1, "file_name": "coffee.jpg"}],
        "annotations": [{"image_id": n, "category_id": n} for n in (0, 1)],
        "categories": [{"id": 0, "name": "cat"}, {"id": 1, "name": "cup"}],
    }
    Path("instances.json").write_text(json.dumps(coco))
    for name, copy in (("show.mp4", "holiday.mp4"), ("talk.wav", "meeting.m4a")):
        shutil.copy(name, copy)
    Path("scans").mkdir()
    shutil.copy("fares.pdf", "scans")
    Path("report.pdf").write_bytes(files.pdf(["The total is 12."]))


@every_page
def test_the_examples_run(path, folder, cli, serve, monkeypatch):
    names = {}
    for language, text in blocks(path):
        if language == "toml":
            Path("settings.toml").write_text(text)
            monkeypatch.setenv("SIGHTWISE_SETTINGS", "settings.toml")
            assert any(read_defaults(COMMANDS, []).values())
        elif language == "python":
            if "127.0.0.1:8000" in text:
                text = text.replace("http://127.0.0.1:8000", str(serve().base_url).rstrip("/"))
            code = compile(text, path.name, "exec")
            if not NOT_RUN.search(text):
                exec(code, names)
        for line in text.replace("\\\n", "").splitlines() * (language == "sh"):
            if line.startswith("sightwise "):
                run_line(line, cli)


def run_line(line, cli):
    name, *words = with_ray_address(shlex.split(line, comments=True)[1:])
    COMMANDS[name].make_context(name, list(words))
    if NOT_RUN.search(line):
        return
    if "-o" in words:  # Each example stands alone.
        Path(words[words.index("-o") + 1]).unlink(missing_ok=True)
    words = [sightwise.list_runs()[0].run if word == "RUN" else word for word in words]
    code, _, errors = cli(name, *words)
    assert code == 0, f"{line}\n{errors}"


@every_page
def test_links_lead_to_a_file_and_a_heading(path):
    for target, _, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(#([^)]+))?\)", path.read_text()):
        page = path.parent / target if target else path
        assert page.exists(), target
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE) if anchor else ()
        slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
        assert not anchor or anchor in slugs, f"{target}#{anchor}"


def test_the_reference_names_each_command_option_function_and_extra():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    options = (f"--{name.replace('_', '-')}" for name in SHARED)
    public = (name.removesuffix("_async") for name in sightwise.__all__)
    wanted = {*COMMANDS, *options, *public, *extras} - {"__version__", "api", "bench", "dev"}
    assert not wanted - set(re.findall(r"`([\w-]+)`", (ROOT / "docs/reference.md").read_text()))
