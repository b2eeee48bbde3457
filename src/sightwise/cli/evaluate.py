"""`sightwise eval`, `score`, `recipe` and `probes`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sightwise.cli import options
from sightwise.cli.printing import print_columns, print_json
from sightwise.cli.progress import show_progress
from sightwise.cli.scores import exit_on_failure, print_results
from sightwise.core.figures import with_interval

Target = Annotated[str, Argument(metavar="BENCHMARK|TABLE")]
Data = Annotated[
    Path | None, Option(metavar="DIR", help="The official files. Without it, Hugging Face's copy.")
]
Split = Annotated[str | None, Option(metavar="NAME", help="Such as val, or POPE's adversarial.")]
Limit = Annotated[int | None, Option(metavar="N", help="A seeded sample, image by image.")]
Seed = Annotated[int, Option(metavar="N", help="Of the sample.")]

_ANSWERING = (*options.DEFERRING, "method", "detail", "max_tokens", "thinking", "raw")


@options.with_settings("method", "model")
def evaluate(
    target: Target,
    data: Data = None,
    split: Split = None,
    limit: Limit = None,
    seed: Seed = 0,
    method: Annotated[
        list[str] | None, Option(metavar="A,B", help="One or several; see `sightwise methods`.")
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Hugging Face ids, folders, or provider:name."),
    ] = None,
    judge: options.Judge = False,
    batch: options.Batch = False,
    ray: options.Ray = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Score methods and models on a benchmark, or on a table with an answer column.

    `sightwise benchmarks` lists the names. Run the same command again to continue.
    """
    from sightwise.evals.evaluating import evaluate

    with show_progress() as progress:
        results = evaluate(
            target,
            data=data,
            split=split,
            limit=limit,
            seed=seed,
            method=method or (),
            model=model or (),
            judge=judge,
            batch=batch,
            ray=ray or False,
            workers=workers,
            progress=progress,
            **settings,
        )
    print_results(results, as_json=as_json)


@options.with_settings(*_ANSWERING)
def score(
    target: Target,
    predictions: Annotated[str, Argument(metavar="PREDICTIONS")],
    data: Data = None,
    split: Split = None,
    limit: Limit = None,
    seed: Seed = 0,
    partial: Annotated[
        bool, Option("--partial", help="Leave out the questions that have no prediction.")
    ] = False,
    judge: options.Judge = False,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Score predictions made elsewhere, in the official format or as a table."""
    from sightwise.evals.predictions import score

    settings |= {"data": data, "split": split, "limit": limit, "seed": seed}
    result = score(target, predictions, partial=partial, judge=judge, **settings)
    print_results([result], as_json=as_json)


@options.with_settings(*options.DEFERRING, "method", "thinking", "raw")
def recipe(
    name: Annotated[str, Argument(metavar="sar|paragraphs|svpr|pope|visionllm|llava|survey")],
    data: Data = None,
    limit: Limit = None,
    seed: Seed = 0,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Rerun a paper's main table, and show its figures beside yours."""
    from sightwise.evals.recipes import recipe

    with show_progress() as progress:
        figures = recipe(name, data=data, limit=limit, seed=seed, progress=progress, **settings)
    if as_json:
        print_json(
            {"figures": [vars(f) | {"result": f.result and vars(f.result)} for f in figures]}
        )
    else:
        rows = [("benchmark", "method", "metric", "paper", "here", "questions", "run")]
        for benchmark, method, metric, paper, result, _ in (vars(f).values() for f in figures):
            here = ("no data", "", "")
            if result:
                value = with_interval(result.metrics[metric], result.intervals[metric])
                here = (value, str(result.n), result.run)
            rows.append((benchmark, method, metric, str(paper or ""), *here))
        print_columns(rows)
        for note in dict.fromkeys(figure.note for figure in figures if figure.note):
            print(note)
    exit_on_failure([figure.result for figure in figures if figure.result])


@options.with_settings(*_ANSWERING, "model")
def probes(
    folder: Annotated[Path, Argument(metavar="FOLDER")],
    output: Annotated[Path, Option("-o", "--output", metavar="TABLE")],
    annotations: Annotated[
        Path | None, Option(metavar="FILE", help="COCO instances. Without it, a detector labels.")
    ] = None,
    per_image: Annotated[int, Option(metavar="N", help="Present objects to ask about.")] = 3,
    wordings: Annotated[int, Option(metavar="N", help="Ways to ask each, up to 4.")] = 4,
    seed: Seed = 0,
    **settings: Any,
) -> None:
    """Build POPE probes for your own images, for `sightwise eval probes --data TABLE`."""
    from sightwise.evals.probing import make_probes

    with show_progress() as progress:
        count = make_probes(
            folder,
            output,
            annotations=annotations,
            per_image=per_image,
            wordings=wordings,
            seed=seed,
            progress=progress,
            **settings,
        )
    print(f"{output}: {count} probes{'' if annotations else ', model-labelled'}")


def benchmarks(as_json: options.Json = False) -> None:
    """List the benchmarks, with their splits, the default first."""
    from sightwise.datasets.registry import BENCHMARKS

    listed = BENCHMARKS.all()
    if as_json:
        facts = ({"name": n, "title": b.title, "splits": b.splits} for n, b in listed.items())
        return print_json({"benchmarks": list(facts)})
    return print_columns([(name, b.title, ", ".join(b.splits)) for name, b in listed.items()])
