"""The settings file, shell completion and `doctor`."""

import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from sightwise import diagnosis


@pytest.fixture
def settings(photos, monkeypatch):
    monkeypatch.setenv("SIGHTWISE_SETTINGS", "mine.toml")
    return Path("mine.toml").write_text


def test_the_command_line_overrides_a_commands_table_which_overrides_the_rest(settings, cli, model):
    settings(
        'max_tokens = 7\ndetail = "low"\nno-cache = true\n[run]\nmax-tokens = 8\nquestion = "Go"'
    )
    cli("ask", "red.png", "Go")
    cli("ask", "red.png", "Go", "--max-tokens", "9")
    cli("run", ".", "-o", "out.csv")
    assert [request.max_tokens for request in model.requests] == [7, 9, 8, 8, 8]
    assert {request.detail for request in model.requests} == {"low"}


def test_a_file_may_name_the_model_and_roles_also_for_eval(settings, cli, model):
    settings('model = "mine"\nmethod = "direct"\n[role]\nscout = "other"')
    Path("in.csv").write_text("image,question,answer\nred.png,Go,a")
    (result,) = json.loads(cli("eval", "in.csv", "--json")[1])["results"]
    assert (result["model"], result["method"]) == ("mine", "direct")
    assert result["record"]["settings"]["role"] == {"scout": "other"}


def test_the_files_server_is_only_for_the_files_model(settings, cli, model, api):
    settings(f'model = "gpt-4o"\nbase-url = "{api.url}"')
    assert cli("ask", "red.png", "Go")[1] == "cat\n"
    assert cli("ask", "red.png", "Go", "--model", "local")[1] == "red Go\n"
    assert len(api.bodies) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("modle = 'a'", "'modle' is no shared option"),
        ("[ask]\nport = 1", "ask has no option 'port'"),
        ("detail = 'most'", "--detail: "),
        ("max-tokens = [1, 2]", "--max-tokens: "),
        ("model = a", "is not TOML"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file(settings, cli, text, cause):
    settings(text)
    code, _, err = cli("methods")
    assert code == 2 and err.startswith("error: mine.toml") and cause in err


def test_a_file_in_the_working_folder_is_never_read(photos, monkeypatch, cli):
    monkeypatch.delenv("SIGHTWISE_SETTINGS")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(photos / "config"))
    monkeypatch.setenv("HOME", str(photos / "config"))
    Path("settings.toml").write_text("not TOML")
    assert cli("methods")[0] == 0


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("ev", "eval"),
        ("run --wor", "--workers"),
        ("ask --detail l", "low"),
        ("ask --method sv", "svpr"),
    ],
)
def test_the_shell_completes(line, offered):
    asked = {"COMP_WORDS": f"sightwise {line}", "COMP_CWORD": str(len(line.split()))}
    environment = os.environ | asked | {"_SIGHTWISE_COMPLETE": "complete_bash"}
    done = subprocess.run([sys.executable, "-m", "sightwise"], env=environment, capture_output=True)
    assert done.stdout.decode().split() == [offered]


def test_doctor_finds_the_models_on_disk(cli, monkeypatch, tmp_path):
    snapshot = tmp_path / "models--facebook--detr-resnet-50" / "snapshots" / ("a" * 40)
    snapshot.mkdir(parents=True)
    with (snapshot / "model.safetensors").open("wb") as file:
        file.truncate(20_000_000)
    scan = diagnosis.scan_cache_dir
    monkeypatch.setattr(diagnosis, "scan_cache_dir", lambda: scan(tmp_path))
    code, out, _ = cli("doctor")
    assert code == 0
    assert "facebook/detr-resnet-50: 0.02 GB on disk" in out
    assert "SmolVLM-500M-Instruct: downloads when first needed" in out
    assert json.loads(cli("doctor", "--json")[1])["precision"]["language model"] in out


def test_an_extra_lacks_what_is_absent_or_too_old_at_any_depth(monkeypatch):
    needs = {
        "sightwise": [
            "pillow[more]; extra == 'x'",
            "numpy>=999; extra == 'x'",
            "gone; extra == 'y'",
        ],
        "pillow": ["no-such-package; extra == 'more'", "never; sys_platform != 'x'"],
    }
    monkeypatch.setattr(metadata, "requires", needs.get)
    assert diagnosis._lacking("sightwise", "x") == ["no-such-package", "numpy>=999"]
