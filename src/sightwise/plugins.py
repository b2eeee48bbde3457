"""Things that users add by name: with a decorator, an entry point, or a Python file."""

import runpy
from collections.abc import Mapping
from functools import cached_property
from typing import Generic, TypeVar

from sightwise.core.errors import InputError, one_line

T = TypeVar("T")


class Registry(Generic[T]):
    def __init__(self, kind: str, built_in: Mapping[str, T]) -> None:
        self.built_in = built_in
        self._kind = kind
        self._added: dict[str, T] = {}

    def add(self, name: str, item: T) -> None:
        if name in self.built_in:
            raise InputError(f"{name} is a built-in {self._kind}; pick another name")
        self._added[name] = item

    def all(self) -> dict[str, T]:
        others = self._installed | self._added
        return {**self.built_in, **{k: v for k, v in others.items() if k not in self.built_in}}

    def find(self, name: str) -> T:
        found = self._from_file(name) if name.endswith(".py") else self.built_in.get(name)
        found = found or self.all().get(name)
        if found is None:
            known = ", ".join(self.all())
            raise InputError(f"there is no {self._kind} {name!r}; use one of: {known}")
        return found

    @cached_property
    def _installed(self) -> dict[str, T]:
        """Finding them reads the files of every installed package."""
        from importlib.metadata import entry_points

        return {
            point.name: point.load() for point in entry_points(group=f"sightwise.{self._kind}s")
        }

    def _from_file(self, path: str) -> T:
        kind = self._kind
        try:
            defined = runpy.run_path(path).values()
        except Exception as error:
            raise InputError(f"can't load the {kind} in {path}: {one_line(error)}") from error
        found = [item for item in self._added.values() if any(item is value for value in defined)]
        if len(found) != 1:
            raise InputError(
                f"{path} must mark one function with @sightwise.{kind}, not {len(found)}"
            )
        return found[0]
