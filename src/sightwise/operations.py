"""Work besides answering, for the Python interface, the command and the server alike."""

from collections.abc import Sequence

from sightwise.core.errors import InputError
from sightwise.core.lists import split_list
from sightwise.core.media import Media
from sightwise.core.question import MAX_QUESTION_CHARACTERS
from sightwise.core.region import Region
from sightwise.core.settings import Settings
from sightwise.core.signal import Signal
from sightwise.core.tasks import blocking, together
from sightwise.grounding.checking import CheckedClaim, check_claim
from sightwise.grounding.claims import split_claims
from sightwise.grounding.locating import locate
from sightwise.grounding.outlines import check_points, outlined
from sightwise.methods.passages import words_of
from sightwise.models.decoders import generate
from sightwise.models.team import open_team
from sightwise.models.trace import Trace

MAX_PHRASES = 2000
MAX_PHRASE_CHARACTERS = 500


async def locate_all(
    trace: Trace, image: Media, phrases: Sequence[str] | str, polygon: int | None
) -> list[Region]:
    wanted = list(dict.fromkeys(split_list(phrases, ",")))
    if not 1 <= len(wanted) <= MAX_PHRASES or max(map(len, wanted)) > MAX_PHRASE_CHARACTERS:
        raise InputError(
            f"give 1 to {MAX_PHRASES} phrases of up to {MAX_PHRASE_CHARACTERS} characters"
        )
    if polygon is not None:
        check_points(polygon)
    found = await together(locate(trace.under(phrase), [image], phrase) for phrase in wanted)
    regions = [region for some in found for region in some]
    if polygon is None:
        return regions
    return await together(outlined(trace.under(r.label), image, r, polygon) for r in regions)


async def check_all(trace: Trace, image: Media, text: str) -> list[CheckedClaim]:
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"the text is over {MAX_QUESTION_CHARACTERS:,} characters long")
    if not (claims := split_claims(text)):
        raise InputError("the text makes no claim")
    return await together(check_claim(trace, image, claim) for claim in claims)


@blocking
async def words_in(recording: Media, settings: Settings) -> str:
    async with open_team(settings) as team:
        return await words_of(Trace(team), recording)


@blocking
async def spoken(text: str, settings: Settings) -> bytes:
    """A WAV file."""
    async with open_team(settings) as team:
        return (await generate(team, Signal("speech", text)))[0]
