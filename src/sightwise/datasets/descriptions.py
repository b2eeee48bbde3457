"""Long replies: COCO captions, Stanford paragraphs and LLaVA-Bench."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from sightwise.datasets import coco
from sightwise.datasets.benchmark import Benchmark, Example, Predictions
from sightwise.datasets.files import Data
from sightwise.datasets.hub import hub_records, image_of
from sightwise.datasets.submissions import Submission
from sightwise.scoring.captions import Corpus
from sightwise.scoring.meteor import meteor_exact_stem
from sightwise.scoring.metric import Metric, mean
from sightwise.scoring.treebank import tokenize

CAPTIONS = Submission("image_id", "caption")

_CAPTION_WORDS = 10
_PARAGRAPH_WORDS = 60


def description(id: object, images: tuple[Path, ...], texts: Iterable[str], words: int) -> Example:
    return Example(str(id), images, "Describe it.", tuple(texts), task="describe", words=words)


def _tokenized(
    examples: Sequence[Example], predictions: Predictions
) -> tuple[list[str], list[list[str]]]:
    references = [[*map(tokenize, example.answers)] for example in examples]
    return [tokenize(str(said or "")) for said in predictions], references


def _score(
    headline: str, examples: Sequence[Example], predictions: Predictions
) -> dict[str, Metric]:
    candidates, references = _tokenized(examples, predictions)
    corpus = Corpus(candidates, references)
    metrics = {
        "cider": Metric("ratio", [(score, 1) for score in corpus.cider().tolist()]),
        **{f"bleu_{order}": metric for order, metric in enumerate(corpus.bleu(), 1)},
        "rouge_l": mean(corpus.rouge_l()),
        "meteor_exact_stem": meteor_exact_stem(candidates, references),
    }
    return {headline: metrics[headline]} | metrics


def _read_captions(data: Data, split: str) -> Iterator[Example]:
    if split == "karpathy":
        tests = [i for i in data.json("dataset_coco.json")[0]["images"] if i["split"] == "test"]
        paths = data.images(image["filename"] for image in tests)
        for image in tests:
            texts = (sentence["raw"] for sentence in image["sentences"])
            yield description(image["cocoid"], (paths[image["filename"]],), texts, _CAPTION_WORDS)
        return
    (document,) = data.json(coco.file_names("captions", split))
    for image, path, notes in coco.by_image(document, data):
        if notes:
            yield description(image["id"], (path,), (n["caption"] for n in notes), _CAPTION_WORDS)


def _captions_hub(split: str) -> Iterator[Example]:
    repo = "lmms-lab/COCO-Caption" + "2017" * (split == "val2017")
    for row in hub_records(repo, split if split == "karpathy" else "val"):
        id = int(Path(row["question_id"]).stem.rpartition("_")[2])
        yield description(id, image_of(row), row["answer"], _CAPTION_WORDS)


def _read_paragraphs(data: Data, split: str) -> Iterator[Example]:
    paragraphs, ids = data.json("paragraphs_v1.json", f"{split}_split.json")
    texts: dict[int, list[str]] = {id: [] for id in ids}
    for one in paragraphs:
        texts.get(one["image_id"], []).append(one["paragraph"])
    paths = data.images(f"{id}.jpg" for id in texts)
    for id, written in texts.items():
        if written:
            yield description(id, (paths[f"{id}.jpg"],), written, _PARAGRAPH_WORDS)


def _llava(
    id: int, images: tuple[Path, ...], text: str, best: str, kind: str, seen: str
) -> Example:
    kind = kind.removeprefix("llava_bench_")
    return Example(str(id), images, text, (best,), (), kind, "prose", truth=seen)


def _read_llava(data: Data, split: str) -> Iterator[Example]:
    context, questions, answers = data.json(
        "context.jsonl", "questions.jsonl", "answers_gpt4.jsonl"
    )
    seen = {one["image"]: one["caption"] for one in context}
    best = {one["question_id"]: one["text"] for one in answers}
    paths = data.images(seen)
    for one in questions:
        id, name = one["question_id"], one["image"]
        yield _llava(id, (paths[name],), one["text"], best[id], one["category"], seen[name])


def _llava_hub(split: str) -> Iterator[Example]:
    for row in hub_records("lmms-lab/llava-bench-in-the-wild", "train"):
        fields = (row[key] for key in ("question", "gpt_answer", "category", "caption"))
        yield _llava(row["question_id"], image_of(row), *fields)


def _score_llava(examples: Sequence[Example], predictions: Predictions) -> dict[str, Metric]:
    return {"rouge_l": mean(Corpus(*_tokenized(examples, predictions)).rouge_l())}


BENCHMARKS = {
    "cococaptions": Benchmark(
        "COCO captions",
        _read_captions,
        partial(_score, "cider"),
        coco.SOURCE,
        (*coco.SPLITS, "karpathy"),
        _captions_hub,
        submission=CAPTIONS,
    ),
    "stanfordparagraphs": Benchmark(
        "Stanford paragraphs",
        _read_paragraphs,
        partial(_score, "meteor_exact_stem"),
        "https://cs.stanford.edu/people/ranjaykrishna/im2p, with Visual Genome's images",
        ("test", "val", "train"),
        submission=CAPTIONS,
        rated="similarity",
    ),
    "llavabench": Benchmark(
        "LLaVA-Bench in the wild",
        _read_llava,
        _score_llava,
        "https://huggingface.co/datasets/liuhaotian/llava-bench-in-the-wild",
        hub=_llava_hub,
        submission=Submission(value_key="text", shape="lines"),
        rated="review",
    ),
}
