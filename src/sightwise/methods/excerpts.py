"""The pages, frames and words of a long file that a question needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from sightwise.core import moments
from sightwise.core.answer import Answer
from sightwise.core.errors import InputError
from sightwise.core.media import Media
from sightwise.core.moments import clock
from sightwise.core.region import Region
from sightwise.media.pictures import page_of
from sightwise.methods.passages import Passage, print_in, relevance, speech_in
from sightwise.methods.sightings import appearances, best_of_each_scene, sightings, whole_picture
from sightwise.models.trace import Trace

T = TypeVar("T")

_RELEVANT = 0.45
_NEARBY_SECONDS = 15
_LEAST_PICTURE_LIKENESS = 0.06
_CAPTION_CHARACTERS = 200


@dataclass(frozen=True)
class Allowance:
    pictures: int
    overview_pictures: int
    characters: int
    overview_characters: int


_LOCAL = Allowance(1, 6, 700, 6000)  # A small model is misled by all that is beside the point.
_REMOTE = Allowance(4, 12, 40_000, 200_000)


@dataclass(frozen=True)
class Excerpt:
    places: tuple[Region, ...] = ()
    """Best first. Those with a box are pages or frames to show."""
    text: str = ""
    note: str = ""
    """Tells the user what was used."""
    answer: Answer | None = None
    """Where the question asks only for the place."""


async def excerpt_of(trace: Trace, media: Media, query: str) -> Excerpt:
    allowed = _REMOTE if trace.team.endpoint(trace.team.name()) else _LOCAL
    choose = _of_document if media.document else _of_recording
    return await choose(trace, media, query, allowed)


async def _of_document(trace: Trace, media: Media, query: str, allowed: Allowance) -> Excerpt:
    assert media.document
    last = media.document.pages
    pages = moments.named_pages(query, last)[: allowed.overview_pictures]
    for page in pages:
        page_of(media, page)  # It refuses one that isn't there, before any is read.
    passages = await print_in(trace, media, pages)
    if not pages and moments.is_about_the_whole(query):
        quoted = _spread_within(passages, allowed.overview_characters)
        shown = [1] if quoted else _spread(range(1, last + 1), allowed.overview_pictures)
        places = [await whole_picture(media, page=page) for page in shown]
        used = len({*shown, *(passage.start for passage in quoted)})
        share = "all" if quoted and len(quoted) == len(passages) else f"parts of {used}"
        return Excerpt(tuple(places), _quote(media, quoted), f"From {share} of its {last} pages.")
    scores = await relevance(trace, passages, query)
    pages = (
        pages or (await _ranked_pages(trace, media, query, passages, scores))[: allowed.pictures]
    )
    if allowed is _LOCAL:
        scores = [s if p.start in pages else -1 for p, s in zip(passages, scores, strict=True)]
    quoted = _best_within(passages, scores, allowed.characters)
    places = [await whole_picture(media, page=page) for page in pages]
    if moments.asks_which_page(query):
        return Excerpt(tuple(places[:1]), answer=Answer("answered", str(pages[0])))
    note = f"From page{'s' * bool(pages[1:])} {', '.join(map(str, pages))} of {last}."
    return Excerpt(tuple(places), _quote(media, quoted), note)


async def _ranked_pages(
    trace: Trace, media: Media, query: str, passages: list[Passage], scores: list[float]
) -> list[int]:
    """By their words or, where no words suit the question, by the pictures on bare pages."""
    assert media.document
    ranked = [int(p.start) for _, p in sorted(zip(scores, passages, strict=True), reverse=True)]
    lengths = dict.fromkeys(range(1, media.document.pages + 1), 0)
    for passage in passages:
        lengths[int(passage.start)] += len(passage.text)
    bare = [page for page, length in lengths.items() if length < _CAPTION_CHARACTERS]
    if bare and len(lengths) > 1 and max(scores, default=0) < _RELEVANT:
        seen = await sightings(trace, [page_of(media, page) for page in bare], query)
        alike = (s for s in sorted(seen, reverse=True) if s.likeness > _LEAST_PICTURE_LIKENESS)
        ranked = [*(bare[s.scene] for s in (alike if ranked else sorted(seen)[::-1])), *ranked]
    return list(dict.fromkeys(ranked + bare))


async def _of_recording(trace: Trace, media: Media, query: str, allowed: Allowance) -> Excerpt:
    assert media.recording
    length, is_video = media.recording.seconds, media.recording.has_picture
    is_of_speech = moments.is_about_speech(query) or not is_video
    if moments.asks_when(query):
        return await _when(trace, media, query, is_of_speech)
    passages, time = await speech_in(trace, media), moments.named_time(query)
    if time is not None and time <= length:
        near = [-abs(time - min(max(time, p.start), p.end)) / _NEARBY_SECONDS for p in passages]
        quoted, times = _best_within(passages, near, allowed.characters), [time]
        first = max(zip(near, passages, strict=True))[1] if passages else None
    elif time is not None and is_video:
        raise InputError(f"{media.name} ends at {clock(length)}, before {clock(time)}")
    elif moments.is_about_the_whole(query):
        quoted, first = _spread_within(passages, allowed.overview_characters), None
        stills = await sightings(trace, [media], query) if is_video else []
        scenes = sorted(best_of_each_scene(stills), key=lambda still: still.time)
        pool = scenes if len(scenes) >= allowed.overview_pictures else stills
        times = [still.time for still in _spread(pool, allowed.overview_pictures)]
    else:
        scores = await relevance(trace, passages, query)
        heeded = is_of_speech or allowed is _REMOTE or max(scores, default=0) >= _RELEVANT
        quoted = _best_within(passages, scores, allowed.characters) if heeded else []
        first = max(zip(scores, passages, strict=True))[1] if passages else None
        stills = await sightings(trace, [media], query) if is_video else []
        times = [still.time for still in sorted(stills, reverse=True)[: allowed.pictures]]
        if first and is_of_speech:
            times = [(first.start + first.end) // 2, *times[1:]]
    places = [await whole_picture(media, time=round(time, 3)) for time in times if is_video]
    if quoted and (first or is_of_speech):
        places.insert(0 if is_of_speech else len(places), _said(first or quoted[0]))
    frames = [f"the picture at {', '.join(map(clock, times))}"] * is_video
    share = "all" if len(quoted) == len(passages) else "parts"
    note = " and ".join(frames + [f"{share} of the speech"] * bool(quoted))
    return Excerpt(tuple(places), _quote(media, quoted), f"From {note}.")


async def _when(trace: Trace, media: Media, query: str, is_of_speech: bool) -> Excerpt:
    if not (places := await moment_of(trace, media, thing := moments.sought(query), is_of_speech)):
        return Excerpt(answer=Answer("abstained", error=f"{thing!r} wasn't found in {media.name}"))
    if end := moments.asked_end(query):
        places.sort(key=lambda place: place.time or 0, reverse=end == "last")
    time = places[0].time or 0
    said = clock(int(time) if is_of_speech else time)
    return Excerpt(tuple(places), answer=Answer("answered", said, places[0].score))


async def moment_of(trace: Trace, media: Media, thing: str, is_of_speech: bool) -> list[Region]:
    """Where a recording shows the thing, or speaks of it. Best first."""
    if is_of_speech:
        passages = await speech_in(trace, media)
        scores = await relevance(trace, passages, moments.topic(thing))
        is_found = max(scores, default=0) >= _RELEVANT
        return [_said(passages[scores.index(max(scores))])] if is_found else []
    return await appearances(trace, media, thing)


def _said(passage: Passage) -> Region:
    return Region(passage.text, (0, 0, 0, 0), time=passage.start)


def _quote(media: Media, passages: Sequence[Passage]) -> str:
    lines, page = [], None
    for passage in passages:
        if media.document and passage.start != page:
            lines.append(f"[Page {(page := passage.start)}]")
        lines.append(
            passage.text if media.document else f"[{clock(int(passage.start))}] {passage.text}"
        )
    title = "Text from the document:" if media.document else "Transcript of the recording:"
    return "\n".join([title, *lines, ""]) if lines else ""


def _best_within(passages: list[Passage], scores: list[float], room: int) -> list[Passage]:
    """In their own order. A passage lends its neighbours some worth, since speech runs on."""
    lent = [max(scores[max(0, n - 1) : n + 2]) / 2 for n in range(len(scores))]
    kept = []
    for n in sorted(range(len(scores)), key=lambda n: -scores[n] - lent[n]):
        if scores[n] <= -1 or room <= 0:
            continue
        kept.append(n)
        room -= len(passages[n].text)
    return [passages[n] for n in sorted(kept)]


def _spread_within(passages: list[Passage], room: int) -> list[Passage]:
    size = sum(len(passage.text) for passage in passages)
    return _spread(passages, max(1, len(passages) * room // max(size, 1)))


def _spread(items: Sequence[T], count: int) -> list[T]:
    count = min(count, len(items))
    return [items[n * len(items) // count] for n in range(count)]
