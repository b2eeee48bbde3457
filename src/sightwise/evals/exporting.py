"""`export`: a run as its benchmark's submission, or as a table."""

from pathlib import Path

from sightwise.core.places import PathLike, to_path
from sightwise.evals.stored import Result, find_run
from sightwise.store.files import write_new
from sightwise.tables.writing import output_format, table_bytes

_FIELDS = ("id", "question", "choices", "category", "prediction", "status", "confidence", "score")


def export(run: str | Result, output: PathLike, *, table: bool = False) -> Path:
    """`.json` and `.jsonl` get the official format, unless `table`. Other tables hold more."""
    stored, path = find_run(run), to_path(output)
    if path.suffix.lower() in (".json", ".jsonl") and not table:
        return write_new(path, stored.submission().encode())
    records = [
        {"image": "|".join(item.images), "answer": item.answers, "error": item.error}
        | {name: getattr(item, name) for name in _FIELDS}
        for item in stored.items
    ]
    columns = ["id", "image", *_FIELDS[1:4], "answer", *_FIELDS[4:], "error"]
    return write_new(path, table_bytes(output_format(path), columns, records))
