"""What this machine has, and what sightwise will make of it. Nothing is downloaded."""

import platform
import shutil
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import psutil
from huggingface_hub import CacheNotFound, scan_cache_dir
from packaging.requirements import Requirement

from sightwise.core.settings import DEFAULT_MODEL, ROLES
from sightwise.core.version import __version__
from sightwise.engine.hardware import choose, detect
from sightwise.store.database import home

_NOT_FEATURES = ("all", "api", "bench", "dev", "media")


class StoredModel(NamedTuple):
    name: str
    gb: float | None


@dataclass(frozen=True)
class Diagnosis:
    versions: dict[str, str]
    device: str
    features: list[str]
    cores: int | None
    memory_gb: float
    precision: dict[str, str]
    """For the default model."""
    home: Path
    free_gb: float
    models: dict[str, StoredModel]
    """Each role's default."""
    extras: dict[str, list[str]]
    """What each one lacks."""


def diagnose() -> Diagnosis:
    plan = choose("auto", hardware := detect(), int8_proven=True)
    dtype = str(plan.dtype).removeprefix("torch.")
    folder = next(path for path in (home().absolute(), *home().absolute().parents) if path.exists())
    extras = metadata.metadata("sightwise").get_all("Provides-Extra") or ()
    return Diagnosis(
        versions={"sightwise": __version__, "Python": platform.python_version()}
        | {name: metadata.version(name) for name in ("torch", "transformers")},
        device=hardware.device,
        features=[name for name, has in vars(hardware).items() if has is True],
        cores=psutil.cpu_count(logical=False),
        memory_gb=round(psutil.virtual_memory().total / 1e9, 1),
        precision={
            "vision encoder": "int8" if plan.int8_vision else dtype,
            "language model": "int8" if plan.int8_text else dtype,
        },
        home=home(),
        free_gb=round(shutil.disk_usage(folder).free / 1e9, 1),
        models=_models(),
        extras={e: _lacking("sightwise", e) for e in extras if e not in _NOT_FEATURES},
    )


def _models() -> dict[str, StoredModel]:
    try:
        repos = scan_cache_dir().repos
    except CacheNotFound:
        repos = frozenset()
    # A repository whose download stopped early has its small files and no weights.
    sizes = {repo.repo_id: round(repo.size_on_disk / 1e9, 2) or None for repo in repos}
    named = {"model": DEFAULT_MODEL} | ROLES
    return {role: StoredModel(n, sizes.get(n)) for role, n in named.items() if n and "/" in n}


def _lacking(package: str, extra: str) -> list[str]:
    """The requirements of a package's extra that are absent, or installed in another version."""
    lacking = []
    for need in map(Requirement, metadata.requires(package) or ()):
        if need.marker and need.marker.evaluate({"extra": extra}) and "extra" in str(need.marker):
            try:
                if not need.specifier.contains(metadata.version(need.name), prereleases=True):
                    lacking.append(f"{need.name}{need.specifier}")
                lacking += [name for inner in need.extras for name in _lacking(need.name, inner)]
            except metadata.PackageNotFoundError:
                lacking.append(need.name)
    return list(dict.fromkeys(lacking))
