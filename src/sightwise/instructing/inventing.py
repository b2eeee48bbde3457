"""The rejected side of a preference pair: the same description, with a thing that isn't there."""

import random
import re
from collections.abc import Iterator, Sequence

from sightwise.core.classes import names_of
from sightwise.core.english import with_article
from sightwise.core.media import Media
from sightwise.grounding.checking import chance_of_existing
from sightwise.grounding.locating import detections
from sightwise.models.trace import Trace

_NEAREST = 6
_MOST_TRIES = 3
_SURELY_ABSENT = 0.3


async def with_invented_object(trace: Trace, image: Media, text: str) -> str | None:
    """None where nothing is surely absent."""
    classes = [n for n in (await trace.team.model("detector")).backend.labels if n != "N/A"]
    seen = {region.label for region in await detections(trace, image)}
    changes = _changes(text, classes, seen, random.Random(image.digest)) if text else iter(())
    for (absent, changed), _ in zip(changes, range(_MOST_TRIES), strict=False):
        if (await chance_of_existing(trace, image, absent))[0] < _SURELY_ABSENT:
            return changed
    return None


def _changes(
    text: str, classes: Sequence[str], seen: set[str], chance: random.Random
) -> Iterator[tuple[str, str]]:
    """A swap keeps the length and the style, so that only the image tells the two apart."""
    absent = [name for name in classes if name not in seen and name not in text.lower()]
    names = names_of(classes)
    for found in re.finditer(rf"\b(an? )?({'|'.join(map(re.escape, names))})\b", text, re.I):
        # A detector lists its classes by kind, so neighbours are plausible: a horse for a dog.
        place = classes.index(names[found[2].lower()])
        near = sorted(absent, key=lambda name: abs(classes.index(name) - place))[:_NEAREST]
        if near and names[found[2].lower()] in seen:
            other = chance.choice(near)
            said = with_article(other) if found[1] else other
            said = said.capitalize() if found[0][0].isupper() else said
            yield other, text[: found.start()] + said + text[found.end() :]
    for other in chance.sample(absent, len(absent)):
        yield other, f"{text} Beside it is {with_article(other)}."
