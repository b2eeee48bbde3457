"""Examples per second against trl's stock SFTTrainer: LoRA, 3 epochs, 6 questions per image.

python -m benchmarks.trainers --data DIR [--images N] [--detail low|full]
"""

import json
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks import training_data
from benchmarks.measure import describe_cpu, parser
from sightwise.core.settings import DEFAULT_MODEL
from sightwise.methods.forms import SHORT

EPOCHS, QUESTIONS, IMAGES_PER_STEP = 3, 6, 2


def read_rows(given: Path, images: int) -> list[tuple[str, str, str]]:
    """Open questions, so that both trainers get the same prompts."""
    by_image = defaultdict(list)
    for one in json.loads((given / "gqa/testdev_balanced_questions.json").read_text()).values():
        if one["question"].startswith(("What", "Who", "Which")):
            path = str((given / "gqa/images" / f"{one['imageId']}.jpg").resolve())
            by_image[path].append((path, one["question"], one["answer"]))
    groups = [rows[:QUESTIONS] for rows in by_image.values() if len(rows) >= QUESTIONS]
    return [row for group in groups[:images] for row in group]


def ours(rows: list[tuple[str, str, str]], detail: str, work: Path) -> None:
    from sightwise.tuning.tuning import tune

    table = training_data.write(work / "rows.csv", [("image", "question", "answer"), *rows])
    tune(table, work / "ours", epochs=EPOCHS, batch=IMAGES_PER_STEP, held_out=0, detail=detail)


def stock(rows: list[tuple[str, str, str]], detail: str, work: Path) -> None:
    """At its fastest here: the same number format, and no recomputing of activations."""
    import torch
    import transformers
    from datasets import Dataset, Image, List
    from trl import SFTConfig, SFTTrainer

    from sightwise.engine.hardware import detect
    from sightwise.tuning.learner import lora_config

    hardware = detect()
    processor = transformers.AutoProcessor.from_pretrained(DEFAULT_MODEL)
    processor.image_processor.do_image_splitting = detail == "full"
    model = transformers.AutoModelForImageTextToText.from_pretrained(
        DEFAULT_MODEL, dtype=torch.bfloat16 if hardware.bf16 else torch.float32, use_kernels=False
    )
    examples = [
        {
            "images": [image],
            "prompt": [{"role": "user", "content": f"{question}\n{SHORT}"}],
            "completion": [{"role": "assistant", "content": answer}],
        }
        for image, question, answer in rows
    ]
    config = SFTConfig(
        str(work / "stock"),
        num_train_epochs=EPOCHS,
        per_device_train_batch_size=QUESTIONS,
        gradient_accumulation_steps=IMAGES_PER_STEP,
        bf16=hardware.bf16,
        use_cpu=hardware.device == "cpu",
        gradient_checkpointing=False,
        max_length=None,
        report_to="none",
    )
    dataset = Dataset.from_list(examples).cast_column("images", List(Image()))
    adapter = lora_config(model, 16)
    SFTTrainer(
        model, config, train_dataset=dataset, processing_class=processor, peft_config=adapter
    ).train()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--images", type=int, default=8)
    arguments.add_argument("--detail", choices=("low", "full"), default="low")
    args = arguments.parse_args()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from sightwise.engine.imports import import_offline

    import_offline("peft")
    import sightwise.tuning.training  # noqa: F401 (neither pays for the imports)

    rows, rates = read_rows(args.data, args.images), []
    print(describe_cpu())
    for trainer in (ours, stock):
        with tempfile.TemporaryDirectory() as work:
            start = time.perf_counter()
            trainer(rows, args.detail, Path(work))
            seconds = time.perf_counter() - start
        rates.append(EPOCHS * len(rows) / seconds)
        print(f"{trainer.__name__}: {seconds:.1f} s, {rates[-1]:.2f} examples/s", flush=True)
    print(f"{rates[0] / rates[1]:.1f}x, with loading and saving")


if __name__ == "__main__":
    main()
