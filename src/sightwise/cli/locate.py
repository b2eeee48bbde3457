"""`sightwise locate`."""

import sys
from typing import Annotated, Any

import typer

from sightwise.cli import options
from sightwise.cli.printing import print_json, print_trace


@options.with_settings(*options.DEFERRING, "method", "raw", "thinking")
def locate(
    image: options.Image,
    phrases: Annotated[list[str], typer.Argument(metavar="PHRASE")],
    polygon: Annotated[
        int | None, typer.Option(metavar="N", help="Outline each object with N points.")
    ] = None,
    draw: options.Draw = None,
    trace: options.ShowTrace = False,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Find things, such as "cup,spoon" or "the red cup left of the laptop"."""
    from sightwise import api
    from sightwise.media import drawing

    if draw:
        drawing.check_target(draw)
    steps: list[Any] = []
    regions = api.locate(image, ",".join(phrases), polygon=polygon, steps=steps, **settings)
    if trace:
        print_trace(str(image), steps)
    if draw:
        drawing.save(api.draw(image, regions), draw)
    if as_json:
        print_json({"regions": [region.to_dict() for region in regions]})
        return
    for region in regions:
        score = "" if region.score is None else f"{region.score:.2f}"
        points = [[round(x), round(y)] for x, y in region.polygon or ()]
        print(region.label, [*map(round, region.box)], score, *[points] * bool(points), sep="\t")
    if not regions:
        print("Found nothing.", file=sys.stderr)
