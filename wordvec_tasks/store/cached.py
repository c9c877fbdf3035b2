"""Functions whose results are kept in the store, under a key that is derived from their arguments and their code."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import update_wrapper
from inspect import signature
from typing import Concatenate, Generic, ParamSpec, Self, TypeVar

from pydantic import BaseModel

from wordvec_tasks.compute.threads import usable_cores
from wordvec_tasks.core.code import code_digest, libraries_of
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.store.store import Store

Arguments = ParamSpec("Arguments")
Stats = TypeVar("Stats")
Value = TypeVar("Value", covariant=True)

# About what the hungriest task on one shard needs.
_TASK_MEMORY = 200_000_000


@dataclass(frozen=True)
class Runtime:
    """Where a task keeps its files and what it may use. None of this changes a byte of its output."""

    store: Store
    workers: int = field(default_factory=usable_cores)
    memory: int = 4_000_000_000

    @classmethod
    def within(cls, store: Store, workers: int | None, memory: int) -> Self:
        """With no more threads than the memory allows."""
        return cls(store, max(1, min(workers or usable_cores(), memory // _TASK_MEMORY)), memory)


@dataclass(frozen=True)
class Keyed(Generic[Value]):
    """An argument that is too large for a key, with the digest that stands for it.

    The key None is for a shortcut: something that can only make the same result come sooner.
    """

    value: Value
    key: object


class cached(Generic[Arguments, Stats]):
    """Decorates a function of a `Runtime` and of all that shapes its result. Give it nothing else.

    A file is given as its digest. Settings are narrowed with `without`, so that the others rebuild nothing.
    """

    def __init__(self, build: Callable[Concatenate[Runtime, Arguments], Artifact[Stats]]) -> None:
        self._build, self._signature = build, signature(build)
        update_wrapper(self, build)

    def __call__(self, runtime: Runtime, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Artifact[Stats]:
        return runtime.store.cached(self.key(*args, **kwargs), lambda: self._build(runtime, *args, **kwargs))

    def __reduce__(self) -> str:
        return self._build.__qualname__

    def key(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        given, module = self._signature.bind(None, *args, **kwargs), self._build.__module__
        given.apply_defaults()
        code = self._build.__qualname__, code_digest(module), libraries_of(module)
        return digest_of([code, _as_json(list(given.arguments.values()))])


def _as_json(value: object) -> object:
    match value:
        case None | str() | int() | float():
            return value
        case Keyed():
            return value.key
        case BaseModel():
            return value.model_dump()
        case range():
            return value.start, value.stop, value.step
        case list() | tuple():
            return [_as_json(item) for item in value]
    if is_dataclass(value):
        return {part.name: _as_json(getattr(value, part.name)) for part in fields(value)}
    raise TypeError(f"a {type(value).__name__} cannot be part of a cache key; wrap it in Keyed")
