"""Encode the files, run each stage and save the model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from accelerate import PartialState

from sightwise.core.media import Media
from sightwise.engine.bridges import SIGNAL_TOKENS
from sightwise.engine.hardware import detect
from sightwise.engine.loading import loading
from sightwise.engine.perceiving import Perceiver
from sightwise.engine.prefixes import PrefixStore
from sightwise.engine.vocabulary import Vocabulary
from sightwise.instructing.samples import Sample
from sightwise.tuning import bridging, locating, parts
from sightwise.tuning.changes import likelihood_changes, sums
from sightwise.tuning.course import Course
from sightwise.tuning.data import naming
from sightwise.tuning.design import Design
from sightwise.tuning.features import FeatureStore
from sightwise.tuning.learner import Learner
from sightwise.tuning.lessons import Lesson, Writer
from sightwise.tuning.loop import fit
from sightwise.tuning.objectives import Preference, Supervised
from sightwise.tuning.output import Output
from sightwise.tuning.plan import Plan, Report

_CHEAP_EPOCHS = 5
"""For each usual one, in a stage that doesn't run the language model."""


class Training:
    def __init__(self, course: Course, output: Output, report: Report) -> None:
        self.devices = PartialState(cpu=detect().device == "cpu")
        """One for each process that `accelerate launch` started."""
        self.start = output.work / "joined" if course.encoder else course.model
        self._course, self._output = course, output
        self._design = Design(course, self.devices.device)
        self._report: Report = report if self.devices.is_main_process else lambda *_: None
        self._losses: dict[str, list[float]] = {}
        has_patches = bool(course.aligning) or not course.plan.adapts or course.locates
        self._features = FeatureStore(
            output.work / "features", with_patches=has_patches, with_colours=course.locates
        )

    def run(self) -> None:
        course, plan, prompter = self._course, self._course.plan, self._design.prompter
        self._join()
        self._encode()
        first = replace(plan, train="projector", learning_rate=None)
        learner = self._learner(first if course.aligning else plan)
        stops = Vocabulary.of(learner.model, prompter.tokenizer).stops
        prompts = PrefixStore(learner.family, prompter, 1)
        writer = Writer(prompter, prompts, stops, self._features, course.digests)

        def lessons_of(samples: Sequence[Sample]) -> list[Lesson]:
            return writer.lessons([s for s in samples if not s.search], dpo=plan.dpo)

        taught, held_out, aligning = map(lessons_of, course.sides)
        swapped = {
            kind: writer.with_images_swapped(
                [one for one in held_out if self._kinds(one) == {kind}]
            )
            for kind in ("image", "audio", "video")
            if not plan.dpo
        }
        before = sums(learner, held_out, dpo=plan.dpo)
        if aligning:
            self._fit("projector", Supervised(learner), aligning, first)
            aligned = learner.family.projector.state_dict()
            learner.model.to("meta")  # Its memory is needed.
            learner = self._learner(plan)
            learner.family.projector.load_state_dict(aligned)
        objective = self._teach(learner, taught)
        changes = [*likelihood_changes(learner, before, swapped, dpo=plan.dpo)]
        changes += objective.changes(held_out)

        def write(folder: Path) -> None:
            is_whole = course.encoder or course.aligning or course.is_omni
            learner.save(folder, base=None if is_whole else course.name)
            prompter.processor.save_pretrained(folder)
            objective.save(folder)

        if self.devices.is_main_process:
            self._output.publish(write, {"changes": [*map(vars, changes)], "losses": self._losses})

    def _teach(self, learner: Learner, lessons: list[Lesson]) -> Supervised:
        course, plan, objective = self._course, self._course.plan, Supervised(learner)
        longer = replace(plan, epochs=_CHEAP_EPOCHS * plan.epochs)
        if plan.dpo:
            objective = Preference(learner, lessons, plan.beta)
        elif course.is_omni:
            objective = bridging.Bridging(learner, course.encoders)
        elif course.locates:
            searches = locating.search_lessons(course.taught, course.digests)
            locator = locating.new_locator(learner, searches[0], course.model)
            with_layers = partial(
                locating.Locating, learner, locator, self._design.prompter.tokenizer
            )
            self._fit("warm-up", with_layers(layers=False), searches, longer)
            objective, lessons = with_layers(layers=True), lessons + searches
        self._fit(plan.train, objective, lessons, plan)
        if isinstance(objective, bridging.Bridging) and course.decoders:
            objective = conditioning = bridging.Conditioning(objective, lessons)
            self._fit("conditioning", conditioning, [*conditioning.signals], longer)
        return objective

    def _fit(self, stage: str, objective: Supervised, lessons: list[Lesson], plan: Plan) -> None:
        def report(done: int, total: int, unit: str, remark: str) -> None:
            self._report(done, total, unit, f"{stage} {remark}".strip())

        checkpoint = self._output.work / f"{stage}.pt"
        self._losses[stage] = fit(objective, lessons, plan, checkpoint, report)

    def _learner(self, plan: Plan) -> Learner:
        design, is_omni = self._design, self._course.is_omni
        signals = design.add_signal_tokens() if is_omni else []
        learner = Learner(
            self.start, plan, self._features, self.devices.device, design.dtype, signals
        )
        if is_omni:
            learner.bridges = bridging.new_bridges(self._course, learner)
            stops = Vocabulary.of(learner.model, design.prompter.tokenizer).stops
            learner.model.generation_config.eos_token_id = stops + signals[::SIGNAL_TOKENS]
        if design.recomputes:
            learner.family.decoder.activation_checkpointing_enable()
        return learner

    def _join(self) -> None:
        course, draft = self._course, self._output.work / "joining"
        with self.devices.main_process_first():
            if course.encoder and not self.start.exists():
                model = parts.join(
                    course.encoder, course.model, self._design.config, course.plan.seed
                )
                for part in (model, self._design.prompter.processor):
                    part.save_pretrained(draft)
                draft.rename(self.start)

    def _encode(self) -> None:
        course, devices = self._course, self.devices
        users = {course.digests[p]: (p, s) for s in reversed(course.samples) for p in s.images}
        share = sorted(users)[devices.process_index :: devices.num_processes]
        if devices.is_main_process:
            bridging.store_targets(course, self._features)
        done = sum(digest in self._features for digest in share)
        for encode, digest in self._with_encoders([d for d in share if d not in self._features]):
            with naming(users[digest][1]):
                encode(digest, self._design.shown(users[digest][0]))
            self._report(done := done + 1, len(share), "files", "")
        devices.wait_for_everyone()

    def _with_encoders(
        self, digests: list[str]
    ) -> Iterator[tuple[Callable[[str, Media], None], str]]:
        course, prompter = self._course, self._design.prompter
        if recordings := [digest for digest in digests if digest in course.recordings]:
            with loading(next(iter(course.encoders.values()))):
                perceiver = Perceiver(course.encoders, self.devices.device)
            encode = self._features.perceiver(perceiver, prompter.processor.image_token)
            yield from ((encode, digest) for digest in recordings)
        if images := [digest for digest in digests if digest not in course.recordings]:
            encode = self._features.encoder(self.start, prompter, course.precision)
            yield from ((encode, digest) for digest in images)

    def _kinds(self, lesson: Lesson) -> set[str]:
        return {self._course.recordings.get(digest, "image") for digest in lesson.images}
