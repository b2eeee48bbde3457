import asyncio
import os
import secrets
import shutil
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

from sightwise.cli import main
from sightwise.core.places import to_path
from sightwise.core.request import Reply
from tests.browser import CHROMIUM, chromium
from tests.mock_api import MockApi
from tests.services import RAY_ENVIRONMENT, ray_cluster, s3_server
from tests.serving import serving

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"

os.environ.update(RAY_ENVIRONMENT)  # Ray reads it once, when it is first imported.
if workers := os.environ.get("PYTEST_XDIST_WORKER_COUNT"):  # torch would take every core in each.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, os.cpu_count() // int(workers))))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=HealthCheck
)
settings.register_profile(
    "fuzz", settings.get_profile("seeded"), derandomize=False, max_examples=3000
)
settings.load_profile("seeded")


def shared(relative):
    """A path in the reference material beside the checkout. The test skips without it."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}", allow_module_level=True)
    return path


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SIGHTWISE_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("SIGHTWISE_SETTINGS", "")
    monkeypatch.delenv("RAY_ADDRESS", raising=False)


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """The folder of a tiny model, by its builder's name in `tiny`."""
    from tests import tiny

    return cache(lambda name: tiny.save(getattr(tiny, name), tmp_path_factory.mktemp(name)))


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """A working folder that holds red.png, green.png and blue.png."""
    monkeypatch.chdir(tmp_path)
    for colour in ("red", "green", "blue"):
        Image.new("RGB", (8, 8), colour).save(f"{colour}.png")
    return tmp_path


class ScriptedBackend:
    """Replies with `script(request)`, which by default names the images and echoes the prompt."""

    revision = identity = family = "scripted"
    kind, labels = "vision", ()

    def __init__(self):
        self.requests = []
        self.script = lambda request: " ".join(
            [*(Path(media.name).stem for media in request.media), request.prompt]
        )

    async def load(self):
        pass

    async def generate(self, request):
        self.requests.append(request)
        for media in request.media:
            media.decode()
        await asyncio.sleep(0)
        reply = self.script(request)
        return reply if isinstance(reply, Reply) else Reply(reply)


@pytest.fixture
def model(monkeypatch):
    backend = ScriptedBackend()
    monkeypatch.setattr("sightwise.models.team.LocalBackend", lambda *_: backend)
    return backend


KEY = "sk-not-a-real-key-0123456789"


@pytest.fixture
def api(monkeypatch, tmp_path):
    """A mock server, with made-up keys in place of any real ones."""
    names = ["OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "OLLAMA"]
    for name in [*(f"{n}_API_KEY" for n in names), "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]:
        monkeypatch.setenv(name, KEY)
    for name in ("GEMINI_API_KEY", "AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with MockApi() as server:
        yield server
        server.shutdown()


@pytest.fixture
def team(monkeypatch, photos):
    """Scripted models for every role, and the 200 by 100 desk.png that they see."""
    from tests.scene import Team

    Image.new("RGB", (200, 100), "grey").save("desk.png")
    backends = Team()
    monkeypatch.setattr("sightwise.models.team.LocalBackend", backends.open)
    return backends


@pytest.fixture
def cli(monkeypatch, capsys):
    def call(*words):
        monkeypatch.setattr(sys, "argv", ["sightwise", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture(scope="module")
def cluster():
    """The address of a Ray cluster of two nodes."""
    with ray_cluster(2) as address:
        yield address


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """An S3 server that this process and its children use. It gives a new bucket at each call."""
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's weed on the PATH")
    with s3_server(tmp_path_factory.mktemp("s3")) as names, pytest.MonkeyPatch.context() as patch:
        for name, value in names.items():
            patch.setenv(name, value)

        def new_bucket():
            (bucket := to_path(f"s3://b{secrets.token_hex(4)}")).fs.mkdir(bucket.path)
            return bucket

        yield new_bucket


@pytest.fixture
def page():
    """A Chromium tab. A script error on the page fails the test."""
    if not CHROMIUM:
        pytest.skip("needs Chromium on the PATH")
    errors = []
    with chromium() as browser:
        tab = browser.new_page()
        tab.on("pageerror", errors.append)
        yield tab
    assert not errors


@pytest.fixture
def serve():
    """Starts a server on a thread, with the given settings, and returns a client for it."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(serving(**options))
