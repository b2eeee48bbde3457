"""`sightwise cache`."""

import json
from contextlib import closing
from typing import Annotated, Literal

import typer

from sightwise.cli import options


def cache(
    action: Annotated[Literal["size", "clear"], typer.Argument()] = "size",
    as_json: options.Json = False,
) -> None:
    """Show the size of the reply cache, or clear it."""
    from sightwise.store.replies import ReplyCache

    with closing(ReplyCache()) as replies:
        removed = replies.clear() if action == "clear" else 0
        count, size = replies.size()
    if as_json:
        facts = {"path": str(replies.path), "replies": count, "bytes": size, "removed": removed}
        print(json.dumps(facts))
    elif action == "clear":
        print(f"Removed {removed} replies from {replies.path}")
    else:
        print(f"{count} replies, {size / 1e6:.2f} MB, in {replies.path}")
