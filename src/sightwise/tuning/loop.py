"""Take the steps, on one device or several, and continue from the last checkpoint."""

import math
import random
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
from accelerate import PartialState
from accelerate.utils import reduce
from transformers import get_cosine_schedule_with_warmup

from sightwise.core.errors import InputError
from sightwise.tuning.lessons import Lesson
from sightwise.tuning.objectives import Supervised, rows_of
from sightwise.tuning.plan import Plan, Report
from sightwise.tuning.saving import save_tensors

SECONDS_BETWEEN_CHECKPOINTS = 30

_WARM_UP = 0.05
_MOST_TIME_SAVING = 0.02
_STEPS_AVERAGED = 20


@torch.enable_grad()
def fit(
    objective: Supervised, lessons: Sequence[Lesson], plan: Plan, checkpoint: Path, report: Report
) -> list[float]:
    """Returns each step's loss. A step depends only on the seed, its number and the weights."""
    devices, batches = PartialState(), _batches(lessons, plan)
    optimizer = torch.optim.AdamW(objective.parameters(plan.rate), weight_decay=0, fused=True)
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    schedule = get_cosine_schedule_with_warmup(
        optimizer, int(_WARM_UP * len(batches)), len(batches)
    )
    losses: list[float] = []
    if checkpoint.exists():
        stored = torch.load(checkpoint, "cpu")
        for weight, value in zip(weights, stored["weights"], strict=True):
            weight.data.copy_(value)
        optimizer.load_state_dict(stored["optimizer"])
        schedule.load_state_dict(stored["schedule"])
        losses = stored.pop("losses")
        del stored
    report(len(losses), len(batches), "steps", "")
    due = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
    for batch in batches[len(losses) :]:
        torch.manual_seed(plan.seed + len(losses))
        total, loss = sum(map(objective.weight, batch)), torch.zeros((), device=devices.device)
        for row in rows_of(batch[devices.process_index :: devices.num_processes]):
            (part := objective.loss(row) / total).backward()
            loss += part.detach()
        if devices.num_processes > 1:
            loss = reduce(loss, "sum")
            for weight in weights:
                own = torch.zeros_like(weight) if weight.grad is None else weight.grad
                weight.grad = reduce(own, "sum")
        if not math.isfinite(torch.nn.utils.clip_grad_norm_(weights, 1)):
            raise InputError(f"training diverged at step {len(losses) + 1}; lower --learning-rate")
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(float(loss))
        is_due = (now := time.monotonic()) >= due or len(losses) == len(batches)
        if is_due and devices.is_main_process:
            state = {"optimizer": optimizer.state_dict(), "schedule": schedule.state_dict()}
            save_tensors(state | {"weights": weights, "losses": losses}, checkpoint)
            took = time.monotonic() - now
            due = now + max(SECONDS_BETWEEN_CHECKPOINTS, took / _MOST_TIME_SAVING)
        report(len(losses), len(batches), "steps", f"loss {fmean(losses[-_STEPS_AVERAGED:]):.3f}")
    return losses


def _batches(lessons: Sequence[Lesson], plan: Plan) -> list[list[Lesson]]:
    chance = random.Random(plan.seed)
    orders = (chance.sample(lessons, len(lessons)) for _ in range(plan.epochs))
    return [o[n : n + plan.batch] for o in orders for n in range(0, len(lessons), plan.batch)]
