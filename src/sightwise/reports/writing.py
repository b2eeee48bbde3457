"""`report`: gather the sections, and fill the page."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import jinja2

from sightwise.core import figures
from sightwise.core.errors import InputError, ModelError
from sightwise.core.notes import note
from sightwise.core.places import PathLike
from sightwise.core.settings import Options, Settings
from sightwise.core.tasks import blocking
from sightwise.evals.judging import ERROR_KINDS
from sightwise.evals.stored import Result, StoredRun, find_run
from sightwise.models.team import Team, open_team
from sightwise.reports import charts, gallery, language
from sightwise.reports.analyses import Findings, rank_sentences, sort_errors
from sightwise.reports.sections import section
from sightwise.store.files import check_new, write_new

_SIGNATURE = b'<meta name="generator" content="sightwise">'


async def report_async(
    runs: Sequence[str | Result] | str | Result,
    output: PathLike,
    *,
    judge: bool = False,
    **options: Unpack[Options],
) -> Path:
    """Write one HTML file about the runs. On each benchmark, the first is the baseline.

    With `judge`, the judge role sorts a sample of each run's errors into kinds.
    """
    settings, path = Settings(**options), Path(output)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"can't write {path}: end its name with .html")
    check_new(path, _is_report)
    groups: dict[tuple[str, str], list[StoredRun]] = {}
    for run in map(find_run, [runs] if isinstance(runs, str | Result) else runs):
        groups.setdefault((run.result.benchmark, run.result.split), []).append(run)
    if not groups:
        raise InputError("give a run or more; `sightwise runs` lists them")
    async with open_team(settings) as team:
        judge = judge or "judge" in settings.roles
        findings = [[await _analyse(team, run, judge) for run in some] for some in groups.values()]
        name = (await team.model("judge")).name if judge else None
    page = await asyncio.to_thread(_page, list(groups.values()), findings, name)
    return write_new(path, page.encode(errors="backslashreplace"), _is_report)


async def _analyse(team: Team, run: StoredRun, judge: bool) -> Findings:
    findings = Findings(kinds=await sort_errors(team, run) if judge else {})
    try:
        findings.rankings = await rank_sentences(team, run, gallery.shown_items([run]))
    except ModelError as error:
        note(f"sentences aren't ranked: {error}")
    return findings


def _page(groups: list[list[StoredRun]], findings: list[list[Findings]], judge: str | None) -> str:
    pictures: dict[str, int] = {}
    pairs = list(zip(groups, findings, strict=True))
    entries = [gallery.questions(runs, found, pictures) for runs, found in pairs]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sightwise.reports", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    helpers: dict[str, Any] = {"figures": figures, "charts": charts, "language": language}
    return environment.get_template("report.html", globals=helpers).render(
        sections=[section(runs, found) for runs, found in pairs],
        entries=entries,
        pictures=gallery.thumbnails(list(pictures)),
        judge=judge,
        error_kinds=ERROR_KINDS,
    )


def _is_report(data: bytes) -> bool:
    return not data or _SIGNATURE in data[:500]


report = blocking(report_async)
