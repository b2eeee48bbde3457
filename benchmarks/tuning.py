"""Real training runs, each one `sightwise tune` command, reported on held-out images.

python -m benchmarks.tuning --data DIR lora qlora dpo parts drawn photos omni resume
"""

import json
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

from PIL import Image, ImageChops, ImageDraw

import sightwise
from benchmarks import training_data as data
from benchmarks.measure import describe_cpu, parser, peak_gigabytes
from sightwise.core.settings import Settings
from sightwise.core.tasks import blocking
from sightwise.grounding.locating import search
from sightwise.instructing.scenes import read_scenes
from sightwise.media.loading import load_image
from sightwise.models.team import open_team
from sightwise.models.trace import Trace

SIGHTWISE = [sys.executable, "-m", "sightwise"]
PARTS = ["--encoder", "facebook/dinov2-small", "--model", "HuggingFaceTB/SmolLM2-135M-Instruct"]
HELD_OUT = 120


def command(*words: object) -> dict:
    start = time.perf_counter()
    ran = subprocess.run(
        [*SIGHTWISE, *map(str, words), "--json"], stdout=subprocess.PIPE, check=True
    )
    return json.loads(ran.stdout) | {"whole_seconds": round(time.perf_counter() - start)}


def tune(source: Path, output: Path, *options: object) -> dict:
    found = command("tune", source, "-o", output, *options)
    kept = ("rows", "held_out_rows", "seconds", "whole_seconds", "changes")
    return {name: found[name] for name in kept} | {
        "scores": [(one["n"], one["metrics"], one["intervals"]) for one in found["results"]],
        "gain": [(one["differences"], one["intervals"]) for one in found["comparisons"]],
        "peak_gigabytes": peak_gigabytes(resource.getrusage(resource.RUSAGE_CHILDREN)),
    }


def lora(given: Path, work: Path) -> dict:
    photos = data.photos(given)
    test = data.turned(photos[-HELD_OUT:], work / "turned-test.csv", 1)
    table = data.turned(photos[:-HELD_OUT], work / "turned.csv", 2)
    return tune(table, work / "lora", "--held-out", test, "--epochs", 2)


def qlora(given: Path, work: Path) -> dict:
    table = data.turned(data.photos(given)[:60], work / "turned-few.csv", 1)
    return tune(table, work / "qlora", "--train", "qlora", "--epochs", 1)


def dpo(given: Path, work: Path) -> dict:
    listed = [("image",), *((path.resolve(),) for path in data.photos(given)[:70])]
    table, pairs = data.write(work / "bare.csv", listed), work / "pairs.json"
    made = command("instruct", table, "-o", pairs, "--kind", "preference", "--detail", "low")
    return {"made": made} | tune(pairs, work / "dpo", "--dpo", "--epochs", 2, "--held-out", 0.3)


def parts(given: Path, work: Path) -> dict:
    table, captions = data.named(data.photos(given), work / "named.csv"), work / "captions.json"
    command("instruct", _annotations(given), "-o", captions, "--kind", "captions")
    options = "--align", captions, "--train", "full", "--image-size", 112, "--epochs", 2
    found = tune(table, work / "parts", *PARTS, *options, "--learning-rate", 1e-4)
    run = sightwise.list_runs()[-1]
    return found | {"accuracy_with_shuffled_images": _shuffled(run, work)}


def drawn(given: Path, work: Path) -> dict:
    sets = {"train": 600, "fresh": 60}
    files = {name: data.scenes(work / f"drawn-{name}", count, name) for name, count in sets.items()}
    for name, path in files.items():
        command("instruct", path, "-o", work / f"{name}.json", "--kind", "regions")
    model = work / "drawn"
    found = tune(
        work / "train.json", model, *PARTS, "--held-out", work / "fresh.json", "--epochs", 1
    )
    for task in ("coco-detection", "coco-outlines"):
        scored = command("eval", task, "--data", work / "drawn-fresh", "--model", model)
        found[task] = scored["results"][0]["metrics"]
    return found | _follows(model, files["fresh"])


def photos(given: Path, work: Path) -> dict:
    command("instruct", _annotations(given), "-o", work / "coco.json", "--kind", "regions")
    found = tune(work / "coco.json", work / "photos", *PARTS, "--epochs", 4)
    scored = command("eval", "refcoco", "--data", given / "refcoco", "--model", work / "photos")
    return found | {"refcoco": scored["results"][0]["metrics"]}


def omni(given: Path, work: Path) -> dict:
    """The decoders are the real pipeline classes, with tiny random weights."""
    from tests import tiny_diffusion

    if not (table := work / "recordings.csv").exists():
        data.recordings(data.named(data.photos(given), work / "named.csv"), table, 180)
    command("instruct", table, "-o", work / "dialogues.json", "--kind", "switching")
    options = ["--audio-encoder", "openai/whisper-tiny", "--epochs", 2]
    for modality in ("image", "sound", "video"):
        folder = tiny_diffusion.save(
            getattr(tiny_diffusion, modality), work / f"{modality}-decoder"
        )
        options += ["--decoder", f"{modality}={folder}"]
    return tune(work / "dialogues.json", work / "omni", *options)


def resume(given: Path, work: Path) -> dict:
    """One run is killed soon after its first checkpoint."""
    table = data.turned(data.photos(given)[:40], work / "turned-40.csv", 1)
    words = ["tune", table, "--held-out", 0, "--epochs", 4, "-o"]
    for name in ("whole", "killed"):
        shutil.rmtree(work / name, ignore_errors=True)
    with subprocess.Popen([*SIGHTWISE, *map(str, words), work / "killed"]) as doomed:
        while doomed.poll() is None and not any((work / "killed").glob(".training/*.pt")):
            time.sleep(0.2)
        time.sleep(2)
        doomed.kill()
    whole, killed = (command(*words, work / name)["losses"]["lora"] for name in ("whole", "killed"))
    gap = max(abs(a - b) for a, b in zip(whole, killed, strict=True))
    return {"exit": doomed.returncode, "steps": len(whole), "largest_gap": gap, "last": whole[-1]}


def _annotations(given: Path) -> Path:
    return next((given / "coco/annotations").glob("instances_*.json"))


def _shuffled(run: sightwise.Result, work: Path) -> float:
    from sightwise.evals.stored import find_run

    items = find_run(run).items
    images = list(dict.fromkeys(item.images[0] for item in items))
    other = dict(zip(images, images[7:] + images[:7], strict=True))
    rows = [(other[item.images[0]], item.question, item.answers[0]) for item in items]
    table = data.write(work / "shuffled.csv", [("image", "question", "answer"), *rows])
    (scored,) = command("eval", table, "--model", run.model, "--method", "direct")["results"]
    return scored["metrics"]["accuracy"]


def _follows(model: Path, annotations: Path) -> dict:
    """Asked for half of the classes that are there and two that aren't; and for outlines."""
    scenes, hits, given, wanted = read_scenes(annotations, None), 0, 0, 0
    overlaps: dict[int, list[float]] = {count: [] for count in (8, 16, 24, 32)}

    async def find(image: Path, names: list[str]) -> list[sightwise.Region]:
        async with open_team(Settings(model=model)) as team:
            return [
                r for r in await search(Trace(team), load_image(image), names) if r.score >= 0.5
            ]

    for scene in scenes:
        size, present = Image.open(scene.image).size, sorted({r.label for r in scene.regions})
        names = present[::2] + [name for name in scene.classes if name not in present][3:5]
        truth = [sightwise.Region.from_fractions(r.label, r.box, size) for r in scene.regions]
        found = blocking(find)(scene.image, names)
        hits += sum(any(r.label == t.label and r.overlap(t) >= 0.5 for r in found) for t in truth)
        given, wanted = given + len(found), wanted + sum(t.label in names for t in truth)
        outline = [part * size[n % 2] for n, part in enumerate(scene.outlines[-1][0])]
        for count, scores in overlaps.items():
            found = sightwise.locate(scene.image, truth[-1].label, polygon=count, model=model)
            fitting = [r.polygon for r in found if len(r.polygon) == count]
            scores.append(max((_overlap(p, outline, size) for p in fitting), default=0))
    return {
        "class_set": {"precision": hits / given, "recall": hits / wanted},
        "outline_iou": {count: fmean(scores) for count, scores in overlaps.items()},
    }


def _overlap(first: list, second: list, size: tuple[int, int]) -> float:
    masks = [Image.new("1", size), Image.new("1", size)]
    for mask, polygon in zip(masks, (first, second), strict=True):
        ImageDraw.Draw(mask).polygon(polygon, 1)
    both, either = (join(*masks) for join in (ImageChops.logical_and, ImageChops.logical_or))
    return sum(both.histogram()[1:]) / sum(either.histogram()[1:])


def main() -> None:
    runs = {run.__name__: run for run in (lora, qlora, dpo, parts, drawn, photos, omni, resume)}
    arguments = parser(__doc__)
    arguments.add_argument("runs", nargs="+", choices=runs)
    args = arguments.parse_args()
    (work := args.results.resolve() / "tuning").mkdir(parents=True, exist_ok=True)
    print(describe_cpu())
    for name in args.runs:
        if not (saved := work / f"{name}.result").exists():
            saved.write_text(json.dumps(runs[name](args.data.resolve(), work)))
        print(name, saved.read_text(), flush=True)


if __name__ == "__main__":
    main()
