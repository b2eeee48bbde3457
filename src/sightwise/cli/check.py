"""`sightwise check`."""

from typing import Annotated, Any

from typer import Argument

from sightwise.cli import options
from sightwise.cli.printing import print_json, print_trace


@options.with_settings(*options.DEFERRING, "method", "raw", "thinking")
def check(
    image: options.Image,
    text: Annotated[str, Argument(metavar="TEXT")],
    draw: options.Draw = None,
    trace: options.ShowTrace = False,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Say which claims in a text the image supports."""
    from sightwise import api
    from sightwise.media import drawing

    if draw:
        drawing.check_target(draw)
    steps: list[Any] = []
    claims = api.check(image, text, steps=steps, **settings)
    if trace:
        print_trace(str(image), steps)
    if draw:
        regions = {region.box: region for claim in claims for region in claim.evidence}
        caption = "  ".join(f"{claim.text} ({claim.verdict})" for claim in claims)
        drawing.save(api.draw(image, list(regions.values()), caption), draw)
    if as_json:
        print_json({"claims": [claim.to_dict() for claim in claims]})
        return
    for claim in claims:
        boxes = (str([*map(round, region.box)]) for region in claim.evidence[:4])
        print(f"{claim.verdict:<12}  {claim.text}", *boxes)
