"""The engine pays for an image once, batches, bounds its memory and fits the hardware."""

import json
import shutil
import subprocess
import sys
from queue import SimpleQueue

import pytest
import torch
from PIL import Image

import sightwise
from sightwise import InputError, ModelError
from sightwise.core.request import Option, Request
from sightwise.engine.context import Context
from sightwise.engine.hardware import Hardware, choose, detect
from sightwise.engine.linears import Int8Linear
from sightwise.engine.loading import load_runner
from sightwise.engine.memory import bounded_store
from sightwise.engine.scheduler import Job, Scheduler
from sightwise.media.loading import load_image

RED, BLUE = (load_image(Image.new("RGB", (32, 32), colour)) for colour in ("red", "blue"))
YES_NO = (Option("y", "y"), Option("n", "n"))

needs_x86 = pytest.mark.skipif(not detect().onednn, reason="needs an x86 CPU and no GPU")


@pytest.fixture
def runner(checkpoint):
    return load_runner(checkpoint("llava"), "fp32")


def submit(runner, *requests):
    inbox, jobs = SimpleQueue(), [*map(Job, requests)]
    for job in jobs:
        inbox.put(job)
    return Scheduler(runner, inbox), [job.future for job in jobs]


def finish(runner, *requests):
    scheduler, futures = submit(runner, *requests)
    while scheduler.step():
        pass
    return futures


def watch(module):
    """The shape of the module's output, for each call."""
    shapes = []
    module.register_forward_hook(lambda _, __, output: shapes.append(output.shape))
    return shapes


def test_an_image_is_encoded_once_and_its_questions_share_one_pass(runner):
    encodings = watch(runner._model.model.multi_modal_projector)
    passes, logits = watch(runner._decoder.norm), watch(runner._head)
    finish(runner, *(Request((RED,), f"Is it {n}?", options=YES_NO) for n in range(20)))
    assert (len(encodings), len(passes)) == (1, 2)
    assert [shape[0] for shape in logits] == [20]
    finish(runner, Request((RED,), "Later?", options=YES_NO))
    assert (len(encodings), len(passes)) == (1, 3)
    finish(runner, Request((BLUE, RED), "Same?", options=YES_NO))
    assert len(encodings) == 2


def test_decoding_is_batched_across_images(runner):
    logits = watch(runner._head)
    finish(runner, *(Request((image,), "Go", max_tokens=8) for image in (RED, BLUE)))
    assert [shape[0] for shape in logits] == [1, *[2] * 7, 1]


def test_a_bad_request_fails_alone(runner):
    unreadable = Request((RED,), "Go", options=(Option(None, ""),))
    too_long, broken, fine = finish(
        runner, Request((RED,), "x" * 3000), unreadable, Request((RED,), "Go", max_tokens=3)
    )
    assert isinstance(too_long.exception(), InputError)
    assert broken.exception()
    assert fine.result().output_tokens == 3


def test_a_cancelled_request_stops_costing(runner):
    scheduler, (future,) = submit(runner, Request((RED,), "Go"))
    assert scheduler.step()
    assert future.cancel()
    assert not scheduler.step()


def test_a_typed_control_token_stays_text(runner):
    plain, typed = finish(
        runner, *(Request((RED,), text, max_tokens=1) for text in ("?", "<image></s>"))
    )
    assert typed.result().input_tokens >= plain.result().input_tokens + len("<image></s>")


def test_kept_images_level_off(runner):
    images = [load_image(Image.new("RGB", (32, 32), (n, 0, 0))) for n in range(140)]
    finish(runner, *(Request((image,), "Is it?", options=YES_NO) for image in images))
    assert (len(runner._prefixes._views), len(runner._prefixes._encodings)) == (32, 128)


def test_a_store_is_capped_in_bytes():
    store = bounded_store(100, 50, len)
    for number in range(9):
        store[number] = bytes(30)
    assert list(store) == [6, 7, 8]


@pytest.mark.parametrize(
    ("hardware", "expected"),
    [
        (Hardware("cpu", False, onednn=True), (torch.float32, True, True)),
        (Hardware("cpu", True, onednn=True), (torch.bfloat16, True, False)),
        (Hardware("cpu", True, onednn=True, amx=True), (torch.bfloat16, True, False)),
        (Hardware("cpu", False), (torch.float32, False, False)),
        (Hardware("cuda", True), (torch.bfloat16, False, False)),
    ],
    ids=["avx2", "avx512-bf16", "amx", "arm", "cuda"],
)
def test_precision_follows_the_hardware_and_fp32_approximates_nothing(hardware, expected):
    auto, exact = (choose(kind, hardware, int8_proven=True) for kind in ("auto", "fp32"))
    assert (auto.dtype, auto.int8_vision, auto.int8_text) == expected
    assert (exact.dtype, exact.int8_vision, exact.int8_text) == (torch.float32, False, False)
    assert not choose("auto", hardware, int8_proven=False).int8_vision


def test_int8_is_refused_where_it_cannot_run():
    with pytest.raises(ModelError, match="x86"):
        choose("int8", Hardware("mps", True), int8_proven=True)


@needs_x86
def test_int8_survives_a_huge_channel_and_keeps_rows_independent():
    torch.manual_seed(0)
    x, weight = torch.randn(32, 256), torch.randn(64, 256)
    x[:, 3] *= 100
    weight[:, 3] /= 100
    linear = Int8Linear(weight, None)
    assert (linear(x) - x @ weight.T).norm() / (x @ weight.T).norm() < 0.1
    assert torch.allclose(linear(x)[:1], linear(x[:1]), atol=1e-3)


@needs_x86
def test_openvino_loads_without_its_telemetry():
    script = "import sys, sightwise.engine.graph_encoder; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "openvino" in modules
    assert "openvino_telemetry" not in modules


def test_a_prompt_past_the_context_is_refused_with_no_weights_read(photos, checkpoint):
    shutil.copytree(checkpoint("idefics3"), "bare", ignore=shutil.ignore_patterns("*.safetensors"))
    with pytest.raises(InputError, match="the model reads 2,048"):
        sightwise.ask("red.png", "word " * 500, model="bare")
    with pytest.raises(InputError, match="take 2,100 tokens or more"):
        sightwise.ask(["red.png"] * 70, "Colour?", model="bare")


def test_too_many_images_for_llava_are_refused_with_no_weights_read(photos, checkpoint):
    shutil.copytree(checkpoint("llava"), "bare", ignore=shutil.ignore_patterns("*.safetensors"))
    config = json.loads((path := photos / "bare/config.json").read_text())
    config["text_config"]["max_position_embeddings"] = 100
    path.write_text(json.dumps(config))
    with pytest.raises(InputError, match="take 105 tokens or more, and the model reads 100"):
        sightwise.ask(["red.png"] * 7, "Colour?", model="bare")


@pytest.mark.parametrize("family", ["idefics3", "smolvlm", "llava"])
@pytest.mark.parametrize("detail", ["low", "full"])
def test_the_count_before_loading_never_refuses_what_would_fit(checkpoint, family, detail):
    runner, context = load_runner(checkpoint(family), "fp32"), Context(checkpoint(family))
    for size in [(8, 8), (640, 480), (320, 640), (321, 640), (3, 900), (900, 451)]:
        image = load_image(Image.new("RGB", size))
        tokens = runner._prefixes.encoding(image, detail).tokens
        assert 0 < context._image_tokens(image, detail) <= tokens
