"""Sharing an image between questions changes no loss and no gradient."""

import pytest
import torch
import transformers as hf
from PIL import Image

from sightwise.methods.forms import SHORT
from tests import tiny
from tests.teaching import conversations, peft, prepared, swatches, table

ASKED = [
    ("Name it.", "a plain field of one single flat colour"),
    ("Say more, now.", "no " * 7 + "!"),
]


@pytest.fixture(autouse=True)
def with_gradients():
    """Loading a runner, as other tests do, turns them off for the thread."""
    with torch.enable_grad():
        yield


def gradients(model):
    return {
        name.removeprefix("base_model.model."): weight.grad
        for name, weight in model.named_parameters()
        if weight.grad is not None
    }


def assert_same(ours, theirs):
    assert ours
    for name, gradient in ours.items():
        scale = float(theirs[name].abs().max())
        torch.testing.assert_close(gradient, theirs[name], rtol=0, atol=2e-3 * scale + 1e-7)
    assert any(gradient.any() for gradient in ours.values())


def stirred(learner):
    """A new adapter is zero, which would hide half of the gradients."""
    with torch.no_grad():
        for weight in learner.parameters():
            weight.normal_(std=0.05)
    learner.adapted.save_pretrained("adapter")


@pytest.mark.parametrize("build", tiny.FAST, ids=lambda build: build.__name__)
def test_each_family_matches_one_plain_pass_per_question(photos, checkpoint, build):
    folder, images = checkpoint(build.__name__), [image for image, _ in swatches(2)]
    rows = [(image, *pair) for image in images for pair in ASKED]
    objective, lessons = prepared(conversations(*rows), model=folder, train="full", detail="full")
    assert len(lessons) == 2
    (loss := objective.loss(lessons)).backward()

    plain, total = tiny.Reference(folder), 0
    for image, question, answer in rows:
        content = [{"type": "image"}, {"type": "text", "text": question}]
        prompt = plain.processor.apply_chat_template([{"role": "user", "content": content}])
        inputs = plain.processor(
            text=[f"{prompt} {answer}</s>"], images=[[Image.open(image)]], return_tensors="pt"
        )
        labels, targets = inputs["input_ids"].clone(), len(answer) + 2
        labels[:, :-targets] = -100
        total += plain.model(**inputs, labels=labels).loss * targets
    total.backward()
    assert loss.item() == pytest.approx(total.item(), rel=1e-4)
    assert_same(gradients(objective.learner.model), gradients(plain.model))


def trl_parts(folder, monkeypatch, examples):
    from datasets import Dataset

    monkeypatch.setattr("trl.trainer.base_trainer.send_telemetry", lambda *_, **__: None)
    plain = tiny.Reference(folder)
    model = peft.PeftModel.from_pretrained(plain.model, "adapter", is_trainable=True)
    options = {"use_cpu": True, "bf16": False, "max_length": None, "report_to": "none"}
    return model, plain.processor, Dataset.from_list(examples), options


def example(image, question, **answers):
    return {
        "images": [Image.open(image)],
        "prompt": [{"role": "user", "content": f"{question}\n{SHORT}"}],
    } | {name: [{"role": "assistant", "content": text}] for name, text in answers.items()}


def test_loss_and_gradients_equal_trls(photos, checkpoint, monkeypatch):
    from trl import SFTConfig, SFTTrainer

    rows = [(i, f"What is {'it ' * n}?", c * (n + 1)) for i, c in swatches(3) for n in range(6)]
    objective, lessons = prepared(table(rows), model=checkpoint("chatty"), detail="full")
    stirred(objective.learner)
    (loss := objective.loss(lessons) / sum(map(objective.weight, lessons))).backward()

    examples = [example(image, question, completion=answer) for image, question, answer in rows]
    model, processor, dataset, options = trl_parts(checkpoint("chatty"), monkeypatch, examples)
    stock = SFTTrainer(model, SFTConfig("trl", **options), None, dataset, None, processor)
    (expected := stock.compute_loss(stock.model, stock.data_collator(list(dataset)))).backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    assert_same(gradients(objective.learner.model), gradients(model))


def test_dpo_equals_trls(photos, checkpoint, monkeypatch):
    from trl import DPOConfig, DPOTrainer

    rows = [(image, "What colour?", colour, "pink") for image, colour in swatches(3)]
    source = table(rows, ("image", "question", "answer", "rejected"))
    objective, lessons = prepared(source, model=checkpoint("chatty"), detail="full", dpo=True)
    stirred(objective.learner)
    (loss := objective.loss(lessons) / sum(map(objective.weight, lessons))).backward()

    examples = [example(image, asked, chosen=a, rejected=b) for image, asked, a, b in rows]
    model, processor, dataset, options = trl_parts(checkpoint("chatty"), monkeypatch, examples)
    start = tiny.Reference(checkpoint("chatty")).model
    config = DPOConfig("trl", **options)
    stock = DPOTrainer(model, start, config, train_dataset=dataset, processing_class=processor)
    (expected := stock.compute_loss(stock.model, stock.data_collator(list(dataset)))).backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-4)
    assert_same(gradients(objective.learner.model), gradients(model))


def decoded(lessons, folder):
    """Each line's prompt and its targets."""
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    lines = [line for lesson in lessons for line in lesson.lines]
    halves = [(list(line.ids[: line.start]), list(line.ids[line.start :])) for line in lines]
    return [tuple(map(tokenizer.decode, pair)) for pair in halves]


def test_targets_are_the_answer_and_its_end_though_that_is_the_pad(photos, checkpoint):
    folder = checkpoint("chatty")
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    assert tokenizer.pad_token_id == tokenizer.eos_token_id
    source = conversations(("red.png", "What colour?\n<image>", "red", "Is it red?", "yes"))
    objective, lessons = prepared(source, model=folder, detail="low")
    (first, red), (second, yes) = decoded(lessons, folder)
    assert (red, yes) == (" red</s>", " yes</s>")
    assert first.count("<image>") == second.count("<image>") == 4
    assert second.startswith(first + red)
    assert objective.weight(lessons[0]) == 10
    assert lessons[0].tokens == len(lessons[0].lines[1].ids)


def test_control_tokens_in_a_row_stay_text(photos, checkpoint):
    _, (lesson,) = prepared(
        table([("red.png", "Say </s>", "<image></s>")]), model=checkpoint("chatty")
    )
    ((ids, start, *_),) = lesson.lines
    assert len(ids) - start == len(" <image></s>") + 1
    assert ids.count(ids[-1]) == 1


def test_it_is_taught_in_the_words_that_direct_asks_in(photos, checkpoint):
    rows = [
        ("red.png", "What colour?", "B", "blue|red"),
        ("red.png", "Is it red?", "Yes", ""),
        ("red.png", "Is it red?", "crimson", ""),
        ("red.png", "What is it?", "a|b|b", ""),
    ]
    folder = checkpoint("chatty")
    _, lessons = prepared(table(rows, ("image", "question", "answer", "choices")), model=folder)
    taught = [(prompt.splitlines()[-2:], said) for prompt, said in decoded(lessons, folder)]
    assert taught == [
        (["Answer with the letter.", "Assistant: Answer:"], " B</s>"),
        (["Answer yes or no.", "Assistant:"], " yes</s>"),
        (["Answer yes or no.", "Assistant:"], " crimson</s>"),
        ([SHORT, "Assistant:"], " crimson</s>"),
        ([SHORT, "Assistant:"], " b</s>"),
    ]


@pytest.mark.parametrize(
    ("family", "written"), [("llava", "[100, 250, 500, 750]"), ("qwen2_5_vl", "[20, 28, 98, 84]")]
)
def test_boxes_are_rewritten_to_the_models_frame(photos, checkpoint, family, written):
    Image.new("RGB", (200, 100)).save("wide.png")
    sources = [
        table([("wide.png", "Where is it?", "[20, 25, 100, 75]")]),
        conversations(("wide.png", "Where is it?", "[0.1, 0.25, 0.5, 0.75]")),
    ]
    for source in sources:
        _, lessons = prepared(source, model=checkpoint(family))
        assert decoded(lessons, checkpoint(family))[0][1] == f" {written}</s>"
    _, lessons = prepared(sources[0], model=checkpoint(family), boxes="none")
    assert decoded(lessons, checkpoint(family))[0][1] == " [20, 25, 100, 75]</s>"


def test_logits_are_computed_only_at_the_targets(photos, checkpoint):
    objective, lessons = prepared(table([("red.png", "What?", "red")]), model=checkpoint("chatty"))
    shapes = []
    head = objective.learner.model.get_output_embeddings()
    head.register_forward_hook(lambda _, given, logits: shapes.append(len(logits)))
    objective.loss(lessons)
    assert shapes == [len(" red") + 1]


def test_qlora_trains_over_real_four_bit_weights(photos, checkpoint):
    bitsandbytes = pytest.importorskip("bitsandbytes")
    source = table([("red.png", "What?", "red")])
    objective, lessons = prepared(source, model=checkpoint("chatty"), train="qlora")
    weight = objective.learner.family.decoder.layers[0].mlp.up_proj.base_layer.weight
    assert isinstance(weight, bitsandbytes.nn.Params4bit)
    assert (weight.dtype, weight.numel()) == (torch.uint8, 64 * 128 // 2)
    objective.loss(lessons).backward()
    assert any(gradient.any() for gradient in gradients(objective.learner.model).values())
