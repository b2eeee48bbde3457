"""`tune`: check the rows, train on most of the images, and compare on the rest."""

import os
import time
from contextlib import nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from sightwise.core.extras import require
from sightwise.core.places import PathLike
from sightwise.core.settings import Settings
from sightwise.core.tasks import blocking
from sightwise.engine.checkpoints import read_card
from sightwise.engine.imports import import_offline
from sightwise.engine.worker import configure_runtimes
from sightwise.tuning.comparing import before_and_after
from sightwise.tuning.output import Output
from sightwise.tuning.plan import Plan, Report
from sightwise.tuning.preparing import Materials, prepare
from sightwise.tuning.results import Change, Tuned


def tune(
    source: PathLike, output: PathLike, *, progress: Report | None = None, **options: Any
) -> Tuned:
    """Train a model on a labelled table or on LLaVA's JSON, into the folder `output`.

    `options` are those of the command. Calling it again continues from the last checkpoint.
    """
    start, report = time.perf_counter(), progress or (lambda *_: None)
    plan = Plan(**{one.name: options.pop(one.name) for one in fields(Plan) if one.name in options})
    given, folder = Materials(**options), Path(output)
    settings = Settings(detail=given.detail, precision=given.precision)
    require("tune", "accelerate", "peft", "trl")
    if plan.train == "qlora":
        require("qlora", "bitsandbytes")
    course, identity = prepare(Path(source), given, plan)

    configure_runtimes()
    import_offline("peft")
    from sightwise.tuning.training import Training

    training = Training(course, destination := Output(folder, identity), report)
    devices, results = training.devices, []
    with destination.claimed() if devices.is_main_process else nullcontext():
        devices.wait_for_everyone()
        if not read_card(folder):
            training.run()
        devices.wait_for_everyone()
        seconds = time.perf_counter() - start
        # Untuned, a model has no way of its own to hear a recording.
        before = [] if course.recordings else [training.start if course.encoder else given.model]
        if devices.is_main_process:
            results = blocking(before_and_after)(
                course,
                Path(source),
                [os.fspath(model) for model in (*before, folder)],
                replace(settings, detail=course.detail),
                lambda done, total: report(done, total, "rows", ""),
            )
    card, counts = read_card(folder), (len(course.taught), len(course.held_out))
    changes = [Change(**one) for one in card["changes"]]
    return Tuned(folder, *counts, card["losses"], seconds, changes, results)
