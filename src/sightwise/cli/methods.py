"""`sightwise methods`."""

from sightwise.cli import options
from sightwise.cli.printing import print_columns, print_json


def methods(as_json: options.Json = False) -> None:
    """List the methods, and the switches that each takes as NAME:SWITCH+SWITCH."""
    from sightwise.methods.registry import METHODS, switches

    listed = [
        (name, (function.__doc__ or "").strip().partition("\n")[0], list(switches(function)))
        for name, function in METHODS.all().items()
    ]
    if as_json:
        print_json({"methods": [{"name": n, "summary": s, "switches": w} for n, s, w in listed]})
        return
    rows = []
    for name, summary, words in listed:
        rows.append((name, summary))
        if words:
            rows.append(("", f"Switches: {', '.join(words)}"))
    print_columns(rows)
