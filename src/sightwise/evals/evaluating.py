"""`evaluate`: answer a dataset with several methods and models at once, and score each."""

import asyncio
import inspect
import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sightwise.core.answer import Answer
from sightwise.core.digest import digest
from sightwise.core.lists import split_list
from sightwise.core.places import PathLike
from sightwise.core.settings import DEFAULT_MODEL, SCORING_ROLES, Settings
from sightwise.core.tasks import blocking
from sightwise.datasets.benchmark import Example
from sightwise.evals.answering import row_of
from sightwise.evals.finishing import Outcome, finish, uses_judge
from sightwise.evals.loading import Dataset, load
from sightwise.evals.stored import Result, open_journal, run_id
from sightwise.evals.tasks import REGION_TASKS, method_for
from sightwise.methods.registry import METHODS, find_method
from sightwise.models.budget import Budget
from sightwise.models.team import Team, open_team
from sightwise.runs.answerer import Answerer
from sightwise.runs.cluster import Cluster, answer_on
from sightwise.runs.resuming import still_done
from sightwise.runs.rows import Row
from sightwise.runs.runner import Progress, run_settings
from sightwise.runs.scheduling import by_image
from sightwise.store.journal import Journal
from sightwise.tables.frames import Frame

_RARE = 3


async def evaluate_async(
    benchmark: PathLike | Frame,
    *,
    data: PathLike | None = None,
    split: str | None = None,
    limit: int | None = None,
    seed: int = 0,
    method: Sequence[str] | str = Settings.method,
    model: Sequence[PathLike] | PathLike = DEFAULT_MODEL,
    judge: bool = False,
    batch: bool = False,
    ray: bool | str = False,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Result]:
    """Score each method with each model on a benchmark, or on a table with an `answer` column.

    Calling it again continues where it stopped. `options` are those of `ask`.
    """
    cluster = Cluster.of(ray, workers, batch=batch)
    dataset = await asyncio.to_thread(load, benchmark, data, split, limit, seed)
    methods, models = _listed(method) or [Settings.method], _listed(model) or [DEFAULT_MODEL]
    return await evaluate_dataset(
        dataset,
        methods,
        models,
        Settings(**options),
        judge=judge,
        batch=batch,
        progress=progress,
        cluster=cluster,
    )


async def evaluate_dataset(
    dataset: Dataset,
    methods: Sequence[str],
    models: Sequence[str],
    settings: Settings,
    *,
    judge: bool = False,
    batch: bool = False,
    progress: Progress | None = None,
    cluster: Cluster | None = None,
) -> list[Result]:
    judge = uses_judge(dataset, replace(settings, model=models[0]), judge)
    dataset.check_images()
    kinds = {_kind(example): example for example in dataset.examples}
    chosen = {name: {k: method_for(e, name) for k, e in kinds.items()} for name in methods}
    budget, start = Budget(settings.max_cost), time.perf_counter()
    roles = {role: name for role, name in settings.roles.items() if role not in SCORING_ROLES}
    async with AsyncExitStack() as stack:
        opening = open_team(replace(settings, model=models[0]), budget=budget)
        scorers = await stack.enter_async_context(opening)
        runs, answerers = [], dict[str, Answerer]()
        for model in models:
            opening = open_team(
                replace(settings, model=model, roles=roles), batch=batch, budget=budget
            )
            team = await stack.enter_async_context(opening)
            for name in methods:
                runs.append(run := await _Run.open(dataset, team, name, stack))
                answerers |= {f"{run.id} {k}": Answerer(m, team) for k, m in chosen[name].items()}
        await _answer(runs, answerers, progress, cluster)
        seconds = time.perf_counter() - start
        return [await run.score(dataset, scorers, judge, seconds) for run in runs]


@dataclass(frozen=True)
class _Run:
    id: str
    team: Team
    settings: dict[str, Any]
    rows: list[Row]
    journal: Journal

    @classmethod
    async def open(cls, dataset: Dataset, team: Team, method: str, stack: AsyncExitStack) -> "_Run":
        settings = await run_settings(team, method, None)
        asked = [
            (e.id, *map(str, e.images), e.question, e.choices, e.answers) for e in dataset.examples
        ]
        identity = digest(dataset.name, asked, settings, _own_code(method))
        id = run_id(dataset.name, Path(method).stem, identity)
        journal = stack.enter_context(closing(open_journal(id)))
        if journal.fact("finished"):  # It is answered afresh; stored replies make that quick.
            journal.forget_results()
            journal.set_facts(finished=False)
        has_images = not dataset.benchmark.mixes_text and any(e.images for e in dataset.examples)
        return cls(
            id,
            team,
            settings,
            [row_of(e, f"{id} {_kind(e)}", has_images) for e in dataset.examples],
            journal,
        )

    async def score(self, dataset: Dataset, scorers: Team, judge: bool, seconds: float) -> Result:
        by_key = self.journal.results()
        answers = [by_key[row.key] for row in self.rows]
        pairs = zip(dataset.examples, self.rows, answers, strict=True)
        outcomes = [_outcome(dataset, *parts) for parts in pairs]
        work = {key: cost for answer in by_key.values() for key, cost in answer["work"].items()}
        times, prices = ([entry[n] for entry in work.values()] for n in (0, 1))
        used = sorted({step["model"] for answer in by_key.values() for step in answer["steps"]})
        prompts = _prompts(self.rows, answers, self.team.name())
        result = await finish(
            self.journal,
            dataset,
            outcomes,
            scorers,
            judge=judge,
            protocol={
                "prompt": next(
                    (
                        text
                        for name, text in prompts.items()
                        if name.startswith(("answer", "describe"))
                    ),
                    "none",
                ),
                "detail": self.settings["detail"],
                "parser": inspect.getdoc(dataset.benchmark.parser),
            },
            record={
                "settings": self.settings,
                "revisions": {
                    name: (await self.team.named(name)).backend.revision for name in used
                },
                "prompts": prompts,
                "seconds_of_call": round(seconds, 2),
            },
            run=self.id,
            method=self.settings["method"],
            model=self.settings["model"],
            seconds=None if None in times else round(sum(times), 3),
            cost=None if None in prices else round(sum(prices), 8),
        )
        self.journal.set_facts(finished=not result.counts["failed"])
        return result


async def _answer(
    runs: list[_Run],
    answerers: dict[str, Answerer],
    progress: Progress | None,
    cluster: Cluster | None,
) -> None:
    journals = {row.by: run.journal for run in runs for row in run.rows}
    copies = Counter((row.by, row.key) for run in runs for row in run.rows)
    todo = []
    for run in runs:
        done = still_done(run.journal, run.rows)
        todo += [row for row in run.rows if row.key not in done]
    total = copies.total()
    count = total - len(todo)

    def finish_row(row: Row, stamp: str, answer: Answer) -> None:
        nonlocal count
        journals[row.by].record(row.key, stamp, answer.to_dict() | {"work": answer.work})
        count += copies[row.by, row.key]
        if progress:
            progress(count, total)

    if progress:
        progress(count, total)
    groups = by_image(todo)
    await answer_on(cluster, groups, len(groups), answerers, None, finish_row)


def _kind(example: Example) -> str:
    return f"{example.task} {example.words}"


def _outcome(dataset: Dataset, example: Example, row: Row, answer: dict[str, Any]) -> Outcome:
    value = answer["evidence" if example.task in REGION_TASKS else "prediction"]
    said = dataset.benchmark.parser(example, value) if answer["status"] == "answered" else None
    return Outcome(said, answer["status"], answer["confidence"], answer["error"], row.key)


def _prompts(rows: list[Row], answers: list[dict[str, Any]], main: str) -> dict[str, str]:
    """Each step's usual prompts, with the question taken out. The journal has them all."""
    forms: dict[str, Counter[str]] = {}
    for row, answer in zip(rows, answers, strict=True):
        for step in answer["steps"]:
            text = step["prompt"]
            if step["name"] != "describe":
                text = text.replace(row.question.strip(), "{question}")
            name = step["name"] + f", to {step['model']}" * (step["model"] != main)
            forms.setdefault(name, Counter())[text] += 1
    return {
        name: " | ".join(
            text for n, (text, uses) in enumerate(texts.most_common(2)) if not n or uses > _RARE
        )
        for name, texts in forms.items()
    }


def _own_code(method: str) -> str:
    """An edited method makes a new run."""
    function = find_method(method).func
    if function in METHODS.built_in.values():
        return ""
    try:
        return Path(inspect.getfile(function)).read_text(encoding="utf-8")
    except (OSError, TypeError):
        return repr(getattr(function, "__code__", function))


def _listed(names: Sequence[PathLike] | PathLike) -> list[str]:
    given = map(str, [names] if isinstance(names, str | os.PathLike) else names)
    split = ([n] if os.path.exists(n) else split_list(n, ",") for n in given)  # noqa: PTH110
    return list(dict.fromkeys(name for some in split for name in some))


evaluate = blocking(evaluate_async)
