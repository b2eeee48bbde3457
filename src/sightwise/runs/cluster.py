"""Where rows are answered: in this process, or by the workers of a Ray cluster."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from sightwise.core.errors import InputError
from sightwise.core.extras import require
from sightwise.core.schema import Schema
from sightwise.runs.answerer import Answerer, teams_of
from sightwise.runs.scheduling import FinishRow, Group, answer_groups


@dataclass(frozen=True)
class Cluster:
    address: str
    """`local` starts Ray on this machine."""
    workers: int | None

    @classmethod
    def of(cls, ray: bool | str, workers: int | None, *, batch: bool = False) -> Cluster | None:
        if not ray:
            if workers is not None:
                raise InputError("--workers goes with --ray")
            return None
        if workers is not None and workers < 1:
            raise InputError(f"workers is {workers}; use a number above 0")
        if batch:
            raise InputError("a provider's batch runs on its own machines; leave out --ray")
        address = os.environ.get("RAY_ADDRESS") or "local" if ray in (True, "true") else str(ray)
        if address.startswith("ray://"):
            raise InputError("Ray Data can't run over ray://; run on a node, with HOST:PORT")
        require("ray", "ray", "pandas")
        return cls(address, workers)


async def answer_on(
    cluster: Cluster | None,
    groups: Iterable[Group],
    count: int,
    answerers: Mapping[str, Answerer],
    schema: Schema | None,
    finish_row: FinishRow,
) -> None:
    """There are `count` groups. Wherever they are answered, `finish_row` is called here."""
    if not (cluster and count):
        return await answer_groups(groups, answerers, schema, finish_row)
    teams = teams_of(answerers)
    if teams[0].budget.limit is not None:
        raise InputError("workers can't share --max-cost; leave out --ray, or the limit")
    from sightwise.runs.ray_session import divide, ray_session

    with ray_session(cluster.address) as nodes:
        from sightwise.runs.sharding import answer_shards

        layout = divide(nodes, cluster.workers, is_remote=all(team.is_remote for team in teams))
        layout = replace(layout, workers=min(layout.workers, count))
        return await answer_shards(layout, groups, count, answerers, schema, finish_row)
