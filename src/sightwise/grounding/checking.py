"""Weigh each claim against the detector's boxes and the model's own look."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any, Literal

from sightwise.core.layout import RELATIONS, related
from sightwise.core.media import Media
from sightwise.core.odds import logit, sigmoid
from sightwise.core.region import Region
from sightwise.core.tasks import together
from sightwise.grounding.claims import Claim, Kind
from sightwise.grounding.counting import COUNTS_AT, chances_of_being_real, chances_of_counts
from sightwise.grounding.locating import SURE, class_of, detections_of, locate
from sightwise.grounding.probes import chance_of_presence, chance_of_yes
from sightwise.media.pictures import size_of
from sightwise.models.trace import Trace

Verdict = Literal["supported", "contradicted", "unsure"]

UNSURE_WITHIN = 0.03
"""How near an even chance a claim is left undecided."""

# These were fitted to the default models, on the `tune` images of benchmarks/grounding.py.
_PRESENT_AT = 0.25
"""The detector's best score at which an object is as likely there as not."""
UNSEEN_SCORE = 0.05
_MODEL_WEIGHT = 0.25
_PRESUPPOSED = 1.0
"""Log odds in favour of a thing that a claim takes for granted."""
_MOST_CROPS = 6
_CONTACT = ("on", "in", "inside", "holding", "wearing", "riding", "carrying", "with")

Weighed = tuple[float, list[Region]]


@dataclass(frozen=True)
class CheckedClaim:
    text: str
    kind: Kind
    verdict: Verdict
    score: float
    """From 0, surely false, to 1, surely true. It is not calibrated."""
    evidence: tuple[Region, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "kind": self.kind,
            "verdict": self.verdict,
            "score": round(self.score, 4),
            "evidence": [region.to_dict() for region in self.evidence],
        }


async def check_claim(trace: Trace, image: Media, claim: Claim) -> CheckedClaim:
    chance, evidence = await _WEIGHERS[claim.kind](trace.under(claim.text), image, claim)
    score = 1 - chance if claim.negated else chance
    verdict: Verdict = "supported" if score > 0.5 else "contradicted"
    if abs(score - 0.5) < UNSURE_WITHIN:
        verdict = "unsure"
    return CheckedClaim(claim.text, claim.kind, verdict, score, tuple(evidence))


async def chance_of_existing(trace: Trace, image: Media, noun: str, prior: float = 0) -> Weighed:
    said = await chance_of_presence(trace, image, noun)
    known = await class_of(trace, noun)
    if known and not known[1]:
        seen = await detections_of(trace, image, known[0])
        best = max((region.score or 0 for region in seen), default=UNSEEN_SCORE)
        chance = sigmoid(prior + logit(best) - logit(_PRESENT_AT) + _MODEL_WEIGHT * logit(said))
        sure = [region for region in seen if (region.score or 0) >= SURE]
        return chance, [replace(r, label=noun) for r in sure or seen[: chance > 0.5]]
    regions = await locate(trace, [image], noun)
    return sigmoid(logit(said) + (1 if regions else -1)), regions


async def _object(trace: Trace, image: Media, claim: Claim) -> Weighed:
    return await chance_of_existing(trace, image, claim.subject)


async def _count(trace: Trace, image: Media, claim: Claim) -> Weighed:
    regions = await locate(trace, [image], claim.subject)
    known = await class_of(trace, claim.subject)
    chances = [0.9] * len(regions)
    if known and not known[1]:
        chances = chances_of_being_real(await detections_of(trace, image, known[0]))
    counts = chances_of_counts(chances)
    low, high = claim.bounds
    inside = sum(chance for count, chance in enumerate(counts) if low <= count <= high)
    rival = max((c for count, c in enumerate(counts) if not low <= count <= high), default=0)
    # An exact count that is a third as likely as the likeliest is within the detector's error.
    inside *= 3 if low == high else 1
    return inside / (inside + rival), regions


async def _attribute(trace: Trace, image: Media, claim: Claim) -> Weighed:
    there, regions = await chance_of_existing(trace, image, claim.subject)
    question = f"Is the {claim.subject} {claim.predicate}?"
    if there < 0.5:
        return _presupposed(there, claim), []
    if not regions:
        return await chance_of_yes(trace, [image], question), []
    side = claim.predicate.removeprefix("on the ")
    if side in ("left", "right", "top", "bottom"):
        axis, size = side in ("top", "bottom"), await asyncio.to_thread(size_of, image)
        placed = [
            r for r in regions if (r.centre[axis] < size[axis] / 2) == (side in ("left", "top"))
        ]
        return (there if placed else 1 - there), placed or regions
    regions = regions[:_MOST_CROPS]
    chances = await together(chance_of_yes(trace, [image], question, region=r) for r in regions)
    return max(chances), [regions[chances.index(max(chances))]]


async def _relation(trace: Trace, image: Media, claim: Claim) -> Weighed:
    (one, subjects), (other, anchors) = await together(
        chance_of_existing(trace, image, noun, _PRESUPPOSED)
        for noun in (claim.subject, claim.other)
    )
    both = min(one, other)
    if both < 0.5:
        return _presupposed(both, claim), subjects + anchors
    if subjects and anchors and claim.predicate in RELATIONS:
        subjects, anchors = _surest(subjects), _surest(anchors)
        holding = related(subjects, claim.predicate, anchors)
        return (both if holding else 1 - both), (holding or subjects) + anchors
    question = f"Is the {claim.subject} {claim.predicate} the {claim.other}?"
    chance = await chance_of_yes(trace, [image], question)
    needs_contact = claim.predicate.rpartition(" ")[2] in _CONTACT
    if subjects and anchors and needs_contact and not related(subjects, "touching", anchors):
        chance = sigmoid(logit(chance) - 2)
    return chance, subjects + anchors


async def _statement(trace: Trace, image: Media, claim: Claim) -> Weighed:
    return await chance_of_yes(trace, [image], f"Is this true of the image? {claim.text}"), []


def _surest(regions: list[Region]) -> list[Region]:
    """One stray box would make any relation true."""
    return [region for region in regions if (region.score or 1) >= COUNTS_AT] or regions[:1]


def _presupposed(there: float, claim: Claim) -> float:
    """ "The cat is not black" is false too, where there is no cat."""
    return 1 - there if claim.negated else there


_WEIGHERS = {
    "object": _object,
    "count": _count,
    "attribute": _attribute,
    "relation": _relation,
    "statement": _statement,
}
