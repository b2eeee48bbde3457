"""Decide which stored results a run may keep."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sightwise.core.errors import InputError
from sightwise.core.lists import batched
from sightwise.runs.agenda import Agenda
from sightwise.runs.fetching import MISSING, Images, stamps
from sightwise.runs.rows import Row
from sightwise.store.database import storage_errors
from sightwise.store.journal import Entry, Journal

_ENTRIES_AT_ONCE = 1000


def resume(journal: Journal, output: Path, settings: dict[str, Any], agenda: Agenda) -> None:
    """Mark the rows that are done. Failed rows and changed images are not."""
    with storage_errors(output):
        exists = output.exists()
    kept = dropped = 0
    for entry, is_asked, is_current in _stored(journal, agenda.images_of):
        kept, dropped = kept + is_asked, dropped + (not is_asked)
        if is_current:
            agenda.mark(entry.key, entry.status)
    conflict = _difference(journal.fact("settings"), settings) if kept or dropped else None
    if dropped and not conflict:
        conflict = f"with answers that this input would drop ({dropped})"
    if conflict and exists:
        raise InputError(f"{output} holds a run {conflict}; pick another output, or delete it")
    # Deleting a finished output asks for a fresh start. An unfinished one may not exist yet.
    if conflict or (journal.fact("finished") and not exists):
        journal.forget_results()
        agenda.unmark_all()
    journal.set_facts(settings=settings, output=str(output.resolve()), finished=False)


def still_done(journal: Journal, rows: list[Row]) -> set[str]:
    """The keys of the rows that are done."""
    by_key = {row.key: row.images for row in rows}
    return {entry.key for entry, _, is_current in _stored(journal, by_key.get) if is_current}


def _stored(
    journal: Journal, images_of: Callable[[str], Images | None]
) -> Iterator[tuple[Entry, bool, bool]]:
    """Each result, whether its row is still there, and whether its images are unchanged.

    Those out of reach count as unchanged, or a lapsed key would turn each answer into a failure.
    """
    for entries in batched(journal.settled(), _ENTRIES_AT_ONCE):
        found = [images_of(entry.key) for entry in entries]
        now = stamps({images for images in found if images is not None})
        for entry, images in zip(entries, found, strict=True):
            yield (
                entry,
                images is not None,
                images is not None and now[images] in (entry.stamp, MISSING),
            )


def _difference(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    for name, value in now.items():
        if before.get(name) != value:
            is_readable = name not in ("schema", "weights or server")
            was = f" ({before.get(name)}, not {value})" if is_readable else ""
            return f"with a different {name} setting{was}"
    return None
