import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import transformers as hf
from PIL import Image

import sightwise
from sightwise import InputError, ModelError
from sightwise.engine.loading import load_runner
from sightwise.engine.packed_runner import PackedRunner
from sightwise.evals.stored import find_run
from sightwise.tuning.features import FeatureStore
from tests import tiny
from tests.teaching import colour_table, conversations, peft, swatches, table, tune

QUICK = {"epochs": 1, "held_out": 0, "precision": "fp32"}
EAGER = {"epochs": 25, "learning_rate": 0.01, "held_out": 0.25, "precision": "fp32"}


@pytest.fixture
def base(photos, checkpoint):
    return checkpoint("chatty")


def test_the_command_trains_compares_and_gives_a_model_that_works_everywhere(base, cli):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in EAGER.items()]
    code, out, err = cli("tune", colour_table(24), "-o", "out", "--model", str(base), *options)
    assert code == 0
    assert "steps" in err and "lora loss" in err and "GB of memory" in err
    assert "On 6 held-out rows" in out and ": better, on 6 questions" in out
    before, after = sightwise.list_runs()
    assert (before.metrics["accuracy"], after.metrics["accuracy"]) == (0, 100)
    assert not Path("out/.training").exists()
    assert isinstance(load_runner(Path("out"), "auto"), PackedRunner)
    assert sightwise.ask("1.png", "What colour?", model="out").value == "green"

    plain = tiny.Reference("out")
    asked = [Image.open("2.png")], "What colour?\nAnswer with a single word or a short phrase.", 9
    assert plain.answer(*asked)[0] == " blue"
    plain.model = peft.PeftModel.from_pretrained(tiny.Reference(base).model, "out")
    assert plain.answer(*asked)[0] == " blue"


@pytest.mark.parametrize(
    ("train", "changed"), [("projector", {"connector"}), ("full", {"connector", "text_model"})]
)
def test_only_the_chosen_weights_change(base, train, changed):
    tune(colour_table(3), "out", model=base, train=train, **QUICK | {"epochs": 2})
    old, new = (tiny.Reference(folder).model.model.state_dict() for folder in (base, "out"))
    assert {name.split(".")[0] for name in old if not old[name].equal(new[name])} == changed


def test_dpo_continues_an_adapter_and_raises_the_held_out_margin(base):
    tune(colour_table(3), "first", model=base, **QUICK)
    rows = [(image, "What colour?", colour, "pink") for image, colour in swatches(12)]
    source = table(rows, ("image", "question", "answer", "rejected"))
    (margin,) = tune(source, "out", model="first", dpo=True, **EAGER | {"epochs": 4}).changes
    assert margin.name == "preference margin" and margin.after > margin.before + 1
    assert peft.PeftConfig.from_pretrained("out").base_model_name_or_path == str(base)


def test_each_image_is_encoded_once_and_no_copy_crosses_the_split(base, monkeypatch):
    rows = [(image, f"What {n}?", colour) for image, colour in swatches(6) for n in range(3)]
    for image, colour in swatches(6):
        Path(f"copy{image}").write_bytes(Path(image).read_bytes())
        rows.append((f"copy{image}", "What?", colour))
    encoded, encoder = [], FeatureStore.encoder

    def counting(*given):
        encode = encoder(*given)
        return lambda digest, image: (encoded.append(digest), encode(digest, image))

    monkeypatch.setattr(FeatureStore, "encoder", counting)
    tuned = tune(table(rows), "out", model=base, **QUICK | {"epochs": 3, "held_out": 0.5})
    assert len(encoded) == len(set(encoded)) == 6
    held = {Path(item.images[0]).name for item in find_run(tuned.results[0]).items}
    assert len(held) == 6 and len({name.removeprefix("copy") for name in held}) == 3


def test_rows_on_the_images_of_a_held_out_file_are_not_trained_on(base):
    source, test = colour_table(4), table([("0.png", "Which?", "red")], name="test.csv")
    tuned = tune(source, "out", model=base, **QUICK | {"held_out": test})
    assert (tuned.rows, tuned.held_out_rows) == (3, 1)


DOOMED = """
import os, signal, sys
from sightwise.tuning import loop
from sightwise.tuning.tuning import tune
loop.SECONDS_BETWEEN_CHECKPOINTS, loop._MOST_TIME_SAVING = 0, 1e9
def die(done, total, unit, remark):
    if (done, unit) == (5, "steps"):
        os.kill(os.getpid(), signal.SIGKILL)
tune("rows.csv", "killed", model=sys.argv[1], epochs=3, held_out=0, precision="fp32", progress=die)
"""


def test_a_killed_run_resumes_to_the_same_loss(base):
    source, options = colour_table(), QUICK | {"epochs": 3, "model": base}
    assert subprocess.run([sys.executable, "-c", DOOMED, base]).returncode == -signal.SIGKILL
    with pytest.raises(InputError, match="holds training with a different rank setting"):
        tune(source, "killed", rank=4, **options)
    seen = []
    resumed = tune(source, "killed", progress=lambda *said: seen.append(said[:3]), **options)
    assert seen[0] == (5, 9, "steps")
    assert resumed.losses["lora"] == pytest.approx(tune(source, "whole", **options).losses["lora"])


def test_two_processes_take_the_same_steps_as_one(base):
    words = ["tune", colour_table(), "--model", base, "--precision=fp32", "--epochs=1", "-o", "two"]
    launch = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    ran = [sys.executable, "-m", *launch, "-m", "sightwise", *words]
    out = subprocess.run(ran, env=environment, check=True, stdout=subprocess.PIPE).stdout
    assert out.count(b"Trained on") == 1
    one = tune("rows.csv", "one", model=base, epochs=1, precision="fp32")
    two = json.loads(Path("two/sightwise.json").read_text())
    assert two["losses"]["lora"] == pytest.approx(one.losses["lora"], rel=1e-4)
    assert two["changes"][0]["after"] == pytest.approx(one.changes[0].after, rel=1e-4)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("gone.png", "What?", "red"), "can't read .*gone.png"),
        (("", "What?", "red"), "no image"),
        (("red.png", " ", "red"), "the question is empty"),
        (("cut.png", "What?", "red"), ".*cut.png"),
        (("red.png", "What?", "long " * 500), "it takes .* tokens, and the model reads 2,048"),
        (("red.png", "Where?", "[1, 2, 300, 4]"), r"\[1, 2, 300, 4\] isn't .* in pixels"),
    ],
)
def test_a_bad_row_is_named_before_training(base, row, cause):
    Path("cut.png").write_bytes(Path(next(swatches(1))[0]).read_bytes()[:-900])
    units = set()
    with pytest.raises(InputError, match=f"rows.csv, row 2: {cause}"):
        source = table([("blue.png", "What?", "blue"), row])
        tune(source, "out", model=base, progress=lambda *said: units.add(said[2]), **QUICK)
    assert "steps" not in units
    tune(colour_table(2), "out", model=base, **QUICK)  # The folder is still usable.


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (("red.png", "What?", " "), "the answer is empty"),
        (("red.png", "What?", "red", "And?"), "its turns must go"),
        ((None, "<image> What?", "red"), "it has an <image> mark"),
        ((7, "What?", "red"), "image: "),
    ],
)
def test_a_bad_conversation_is_named(base, item, cause):
    with pytest.raises(InputError, match=f"rows.json, item 2: {cause}"):
        tune(conversations(("red.png", "What?", "red"), item), "out", model=base)


def test_rows_with_no_target_are_named_and_left_out(base, caplog):
    source = table([("red.png", "What?", "red"), ("blue.png", "What?", " ")])
    assert tune(source, "out", model=base, **QUICK).rows == 1
    assert "no answer: row 2" in caplog.text


def test_what_cannot_fit_is_refused_before_any_weights_are_read(base):
    config = hf.AutoConfig.from_pretrained(base)
    config.text_config.intermediate_size = 500_000_000
    for part in (config, hf.AutoProcessor.from_pretrained(base)):
        part.save_pretrained("huge")
    with pytest.raises(InputError, match=r"needs about [\d.]+ GB.* is free; try --train lora"):
        tune(colour_table(3), "out", model="huge", train="full")
    assert not Path("out").exists()


def test_short_of_memory_it_recomputes_and_gets_the_same_losses(base, monkeypatch):
    usual = tune(colour_table(), "usual", model=base, **QUICK)
    monkeypatch.setattr("sightwise.tuning.design.needs_recomputing", lambda *_: True)
    tight = tune("rows.csv", "tight", model=base, **QUICK)
    assert tight.losses["lora"] == pytest.approx(usual.losses["lora"])


def test_no_folder_of_the_users_is_written_over(base):
    source = colour_table(3)
    with pytest.raises(InputError, match="holds other files"):
        tune(source, ".", model=base, **QUICK)
    tune(source, "out", model=base, **QUICK)
    with pytest.raises(InputError, match="holds a tuned model"):
        tune(source, "out", model=base, **QUICK)


def test_models_that_cannot_be_tuned_say_why(photos, checkpoint):
    for model, cause in (
        ("openai:gpt-5", "behind an API"),
        (checkpoint("paligemma"), "can't tune"),
    ):
        with pytest.raises(ModelError, match=cause):
            tune(colour_table(3), "out", model=model)


def test_a_stored_adapter_opens_and_a_newer_one_is_refused(base):
    """The files as version 1 wrote them."""
    shutil.copytree(Path(__file__).parent / "samples/adapter", "adapter")
    Path("base").symlink_to(base)
    plain, asked = tiny.Reference(base), ([Image.open("red.png")], "What colour?", 8)
    untuned, _ = plain.answer(*asked)
    plain.model = peft.PeftModel.from_pretrained(plain.model, "adapter")
    options = {"model": "adapter", "raw": True, "max_tokens": 8, "precision": "fp32"}
    ours = sightwise.ask("red.png", "What colour?", **options).value
    assert ours == plain.answer(*asked)[0] != untuned
    Path("adapter/sightwise.json").write_text('{"format": 2}')
    with pytest.raises(ModelError, match="newer sightwise; upgrade"):
        sightwise.ask("red.png", "What colour?", model="adapter")


@pytest.mark.parametrize("language", ["llama", "gpt2"])
def test_a_model_from_parts_learns_to_use_the_image(photos, language):
    parts = tiny.save_parts(photos, language)
    tuned = tune(colour_table(24), "out", train="full", **parts, **EAGER | {"learning_rate": 2e-3})
    assert list(tuned.losses) == ["projector", "full"]
    assert tuned.changes[1].before > tuned.changes[1].after + 0.3
    assert tuned.results[1].metrics["accuracy"] == 100
    assert isinstance(tiny.Reference("out").model, hf.LlavaForConditionalGeneration)
