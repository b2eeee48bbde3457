"""Spatial-Aware Visual Program Reasoning: a scene graph, a program, validators, a conclusion."""

import asyncio
import re
from dataclasses import replace

from sightwise.core.answer import Answer
from sightwise.core.english import singular, words
from sightwise.core.forms import wants_short_answer, wants_yes_or_no
from sightwise.core.question import Question
from sightwise.core.region import Region
from sightwise.core.tasks import together
from sightwise.grounding.locating import locate
from sightwise.grounding.phrases import parse_phrase
from sightwise.grounding.probes import chance_of_presence
from sightwise.grounding.scene_graph import SceneGraph, box_text, build_scene_graph
from sightwise.media.pictures import crop, size_of
from sightwise.methods.forms import conclude
from sightwise.methods.planning import write_program
from sightwise.models.trace import Trace
from sightwise.program.interpreter import UNKNOWN, Outcome, Value, World, interpret

FINDING = "Question: {} Answer: {}."
EXPLAIN = "The answer is {answer}. In one sentence, say what in the image shows this."

_ONE_SENTENCE = r"[^.\n]{5,240}\."


async def svpr(
    question: Question,
    trace: Trace,
    *,
    grid: bool = True,
    graph: bool = True,
    detector: bool = True,
    program: bool = True,
    refine: bool = True,
    validator: bool = True,
    solver: bool = True,
    explain: bool = True,
) -> Answer:
    """Build a scene graph, run a visual program, then answer and explain with boxes."""
    media, several = question.media, len(question.media) > 1
    scene = SceneGraph()
    if graph:
        stage = trace.under("scene graph")
        scene = await build_scene_graph(stage, media, grid=grid, detector=detector)
    context = scene.describe(several_images=several)

    outcome, answer = Outcome(), None
    if program:
        plan = await write_program(question.text, trace.under("program"), refine=refine)
        if plan.steps:
            stage = trace.under("validate")
            world = await _world(question, stage, scene, context, detector, validator)
            outcome = await interpret(plan.steps, world)
            if solver and not plan.fault and plan.steps[-1].name != "Question":
                answer = _computed(question, outcome.value)
    findings = [f"{asked} {_said(value, several)}." for asked, value in outcome.findings]

    sees = (await trace.team.model("analyser")).backend.kind != "text"
    shown = media if sees else ()
    located = [r for _, value in outcome.findings if isinstance(value, list) for r in value]
    # What was located joins the graph: as a question and a "no", it misleads a small model.
    scene.attributes |= {
        r: "" for r in located if all(r.overlap(o) < 0.7 for o in scene.attributes)
    }
    notes = "\n".join(
        [scene.describe(several_images=several)]
        + [FINDING.format(q, _said(a)) for q, a in outcome.findings if not isinstance(a, list)]
    ).strip()
    thinking = trace.settings.thinking
    answer = answer or await conclude(
        question, trace, media=shown, role="analyser", preamble=notes, thinking=thinking
    )

    reason = ""
    if explain and answer.status == "answered":
        reason = await trace.write(
            "explain",
            shown,
            question.text,
            role="analyser",
            preamble="" if sees else notes,
            instruction=EXPLAIN.format(answer=answer),
            reply_start="In the image,",
            pattern=_ONE_SENTENCE,
        )
    reason, named = _with_boxes(reason, [*located, *scene.attributes], several)
    evidence: dict[object, Region] = {}
    for region in located + named:
        evidence.setdefault((region.image, region.box), region)
    explanation = " ".join(filter(None, [*findings, reason])) or None
    return replace(answer, explanation=explanation, evidence=tuple(evidence.values()))


async def _world(
    question: Question,
    trace: Trace,
    scene: SceneGraph,
    context: str,
    detector: bool,
    validator: bool,
) -> World:
    media = question.media

    async def find(phrase: str) -> list[Region]:
        regions = await locate(trace, media, phrase) if detector else scene.named(phrase)
        if not validator:
            return regions
        doubtful = sorted({r.image for r in regions if (r.score or 0) < 0.9})
        chances = await together(
            chance_of_presence(trace, media[n], phrase, role="validator") for n in doubtful
        )
        denied = {n for n, chance in zip(doubtful, chances, strict=True) if chance < 0.5}
        return [r for r in regions if r.image not in denied or (r.score or 0) >= 0.9]

    async def ask(text: str, region: Region | None) -> str:
        seen = (crop(media[region.image], region.box),) if region else media
        fields = {"detail": "low"} if region else {"preamble": context}
        answer = await conclude(Question(seen, text), trace, short=True, **fields)  # type: ignore[arg-type]
        return str(answer) if answer.status == "answered" else UNKNOWN

    return World(find, ask, await together(asyncio.to_thread(size_of, image) for image in media))


def _computed(question: Question, value: Value) -> Answer | None:
    """The program's own result, where it is the kind of answer that the question wants."""
    if question.schema or value == UNKNOWN or isinstance(value, list):
        return None
    text, said = _said(value), set(words(question.text))
    if question.choices:
        chosen = [choice for choice in question.choices if choice.casefold() == text]
        return Answer("answered", chosen[0]) if chosen else None
    if isinstance(value, bool):
        fits = wants_yes_or_no(question.text)
    elif (
        wants_yes_or_no(question.text)
        and len(sides := said & {"left", "right", "top", "bottom"}) == 1
    ):
        text, fits = _said(value in sides), isinstance(value, str)
    else:
        fits = wants_short_answer(question.text) and not wants_yes_or_no(question.text)
    return Answer("answered", text) if fits else None


def _said(value: Value, several_images: bool | None = None) -> str:
    """Regions carry their boxes unless `several_images` is None."""
    if isinstance(value, list) and value and several_images is not None:
        return "yes " + " ".join(box_text(region, several_images) for region in value[:8])
    if isinstance(value, list | bool):
        return "yes" if value else "no"
    return str(value)


def _with_boxes(text: str, regions: list[Region], several: bool) -> tuple[str, list[Region]]:
    """Put a box after the first mention of each known object. No box comes from the text."""
    by_noun: dict[str, list[Region]] = {}
    for region in regions:
        noun = singular(parse_phrase(region.label).noun.rpartition(" ")[2])
        if all(region.overlap(other) < 0.7 for other in by_noun.setdefault(noun, [])):
            by_noun[noun].append(region)
    named: list[Region] = []

    def mark(word: re.Match[str]) -> str:
        noun = singular(word[0].lower())
        meant = by_noun.pop(noun, [])[: 1 if noun == word[0].lower() else 8]
        named.extend(meant)
        return " ".join([word[0], *(box_text(region, several) for region in meant)])

    return re.sub(r"\w+(?:-\w+)*", mark, re.sub(r" ?\[[\d.,\s]+\]", "", text)), named
