"""Size it up, encode the images, run each stage and save the model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import transformers as hf
from accelerate import PartialState

from sightwise.core.errors import InputError, ModelError
from sightwise.core.media import Media
from sightwise.engine.checkpoints import base_folder
from sightwise.engine.families import FAMILIES, QwenVL
from sightwise.engine.hardware import choose, detect
from sightwise.engine.kinds import read_kind
from sightwise.engine.loading import has_fast_path, load_processor, loading, prompter_for
from sightwise.engine.locator import SQUARE, Locator
from sightwise.engine.prefixes import PrefixStore
from sightwise.engine.prompts import pixels
from sightwise.engine.vocabulary import Vocabulary
from sightwise.instructing.samples import Sample
from sightwise.media.loading import load_image
from sightwise.media.pictures import resized
from sightwise.tuning import locating, parts
from sightwise.tuning.changes import Measured, change
from sightwise.tuning.course import Course
from sightwise.tuning.data import naming
from sightwise.tuning.features import FeatureStore
from sightwise.tuning.learner import Learner
from sightwise.tuning.lessons import Lesson, Writer
from sightwise.tuning.loop import fit
from sightwise.tuning.memory import needs_recomputing
from sightwise.tuning.objectives import Preference, Supervised, measured
from sightwise.tuning.output import Output
from sightwise.tuning.plan import ROW_TOKENS, Plan, Report
from sightwise.tuning.results import Change

JOINED = "joined"

_WARM_UP_EPOCHS = 5
_CHARACTERS_PER_TOKEN = 3


def devices() -> PartialState:
    """One for each process that `accelerate launch` started."""
    return PartialState(cpu=detect().device == "cpu")


class Training:
    def __init__(self, course: Course) -> None:
        """Refuses what can't be trained, or can't fit. It reads no weights."""
        self._course, self._devices = course, devices()
        if course.encoder:
            design = parts.joined_design(course.encoder, course.model, course.image_size)
            self._config, processor = design
        else:
            with loading(course.model):
                self._config = hf.AutoConfig.from_pretrained(base_folder(course.model))
            processor = load_processor(course.model)
        self._prompter = prompter_for(processor, self._config)
        self._check_family()
        if course.detail == "low" and course.digests:
            # It is saved so, and then the model sees images everywhere as it did in training.
            images = processor.image_processor
            processor.image_processor = images.from_dict(
                images.to_dict() | self._prompter.one_tile()
            )
        self._dtype = choose(course.precision, detect(), int8_proven=False).dtype
        sizes = self._dtype, self._devices.device, *self._longest()
        self._recomputes = needs_recomputing(self._config, course.plan, *sizes)

    def run(self, output: Output, report: Report) -> None:
        course, plan, self._work, self._report = (
            self._course,
            self._course.plan,
            output.work,
            report,
        )
        self._losses: dict[str, list[float]] = {}
        start = self._joined() if course.encoder else course.model
        first = replace(plan, train="projector", dpo=False, learning_rate=None)
        has_patches = bool(course.aligning) or not plan.adapts or course.locates
        self._features = FeatureStore(self._work / "features", with_patches=has_patches)
        self._encode(start)
        learner = self._learner(start, first if course.aligning else plan)
        stops = Vocabulary.of(learner.model, self._prompter.tokenizer).stops
        prompts = PrefixStore(learner.family, self._prompter, 1)
        self._writer = Writer(self._prompter, prompts, stops, self._features, course.digests)
        taught, held_out = map(self._lessons, (course.taught, course.held_out))
        before = Measured(held_out, measured(learner, held_out))
        if course.aligning:
            self._fit("projector", Supervised(learner), self._lessons(course.aligning), first)
            aligned = learner.family.projector.state_dict()
            del learner, prompts
            learner = self._learner(start, plan)
            learner.family.projector.load_state_dict(aligned)
        locator = self._teach(learner, taught)
        changes = [vars(one) for one in self._changes(learner, before)]

        def write(folder: Path) -> None:
            if locator:
                locating.save_locator(locator, folder)
            learner.save(folder, base=None if course.encoder or course.aligning else course.name)
            self._prompter.processor.save_pretrained(folder)

        if self._devices.is_main_process:
            output.publish(write, {"changes": changes, "losses": self._losses})

    def _teach(self, learner: Learner, lessons: list[Lesson]) -> Locator | None:
        course, plan = self._course, self._course.plan
        if not course.locates:
            objective = Preference(learner, lessons, plan.beta) if plan.dpo else Supervised(learner)
            self._fit(plan.train, objective, lessons, plan)
            return None
        searches = locating.search_lessons([s for s in course.taught if s.search], course.digests)
        locator = locating.new_locator(learner, searches[0], course.model)
        objective_of = partial(locating.Locating, learner, locator, self._prompter.tokenizer)
        longer = replace(plan, epochs=_WARM_UP_EPOCHS * plan.epochs)
        self._fit("warm-up", objective_of(layers=False), searches, longer)
        self._fit(plan.train, objective_of(layers=True), lessons + searches, plan)
        return locator

    def _fit(self, stage: str, objective: Supervised, lessons: list[Lesson], plan: Plan) -> None:
        def report(done: int, total: int, unit: str, remark: str) -> None:
            self._report(done, total, unit, f"{stage} {remark}".strip())

        self._losses[stage] = fit(objective, lessons, plan, self._work / f"{stage}.pt", report)

    def _changes(self, learner: Learner, before: Measured) -> Iterator[Change]:
        if not before.lessons:
            return
        after, dpo = (
            Measured(before.lessons, measured(learner, before.lessons)),
            self._course.plan.dpo,
        )
        yield change("preference margin" if dpo else "loss", before, after, dpo=dpo)
        if not dpo and (swapped := self._writer.with_images_swapped(before.lessons)):
            astray = Measured(swapped, measured(learner, swapped))
            yield change("loss, from a shuffled image to the right one", astray, after)

    def _lessons(self, samples: Sequence[Sample]) -> list[Lesson]:
        plain = [sample for sample in samples if not sample.search]
        return self._writer.lessons(plain, dpo=self._course.plan.dpo)

    def _learner(self, folder: Path, plan: Plan) -> Learner:
        learner = Learner(folder, plan, self._features, self._devices.device, self._dtype)
        if self._recomputes:
            learner.family.decoder.gradient_checkpointing_enable({"use_reentrant": False})
        return learner

    def _joined(self) -> Path:
        course, folder = self._course, self._work / JOINED
        with self._devices.main_process_first():
            if not folder.exists():
                assert course.encoder
                model = parts.join(course.encoder, course.model, self._config, course.plan.seed)
                for part in (model, self._prompter.processor):
                    part.save_pretrained(self._work / "joining")
                (self._work / "joining").rename(folder)
        return folder

    def _encode(self, model: Path) -> None:
        course, devices = self._course, self._devices
        users = {course.digests[p]: (p, s) for s in reversed(course.samples) for p in s.images}
        share = sorted(users)[devices.process_index :: devices.num_processes]
        if missing := [digest for digest in share if digest not in self._features]:
            encode = self._features.encoder(model, self._prompter, course.precision)
            for done, digest in enumerate(missing, len(share) - len(missing)):
                self._report(done, len(share), "images", "")
                with naming(users[digest][1]):
                    encode(digest, self._image(users[digest][0]))
            self._report(len(share), len(share), "images", "")
        devices.wait_for_everyone()

    def _image(self, path: Path) -> Media:
        return resized(load_image(path), SQUARE) if self._course.locates else load_image(path)

    def _longest(self) -> tuple[int, int]:
        """About the most tokens, and the most targets, in one pass."""
        samples, prompter = self._course.samples, self._prompter
        shown, seen = max(samples, key=lambda sample: len(sample.images)), 0
        if shown.images:
            with naming(shown):
                image = pixels(self._image(shown.images[0]))
            inputs = prompter.process(prompter.processor.image_token, [image], "full")
            seen = inputs["input_ids"].shape[1] * len(shown.images)
        asked, said = (
            [sum(len(exchange[side]) for exchange in s.exchanges) for s in samples]
            for side in (0, 1)
        )
        one_row = max(map(sum, zip(asked, said, strict=True))) // _CHARACTERS_PER_TOKEN
        text = max(min(one_row, prompter.context), ROW_TOKENS)
        return seen + text, text * sum(said) // (sum(asked) + sum(said))

    def _check_family(self) -> None:
        course, name = self._course, self._config.model_type
        kind = "vision" if course.encoder else read_kind(course.model)[0]
        if not has_fast_path(kind, name, self._prompter):
            raise ModelError(f"can't tune {name}; use a chat model of: {', '.join(FAMILIES)}")
        if kind == "text" and (course.digests or course.plan.train == "projector"):
            raise ModelError(
                f"{course.name} can't read images; join an encoder to it with --encoder"
            )
        family: Any = FAMILIES[name]
        if course.locates and (issubclass(family, QwenVL) or name == "gemma3"):
            raise InputError(f"location tokens can't be added to {name}; give it boxes as text")
