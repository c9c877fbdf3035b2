"""What every group of settings has in common."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, SerializationInfo

from wordvec_tasks.core.urls import conceal

Kind = TypeVar("Kind", bound="Section")

_CONCEALING = "concealing"


@dataclass(frozen=True)
class Formerly:
    """Marks a setting that older manifests lack: `Annotated[int, Formerly(0)]`. They behaved as with this value."""

    value: object


class Section(BaseModel):
    """Frozen, closed to unknown keys, and documented by the docstring under each field."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, hide_input_in_errors=True, allow_inf_nan=False
    )

    @classmethod
    def recorded(cls, values: Mapping[str, Any]) -> Self:
        """The settings in a manifest. One that it lacks means the old behaviour, never today's default."""
        known: dict[str, object] = {}
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Section):
                known[name] = field.default.recorded(values.get(name, {}))
            elif name in values:
                known[name] = values[name]
            elif marks := [mark for mark in field.metadata if isinstance(mark, Formerly)]:
                known[name] = marks[0].value
        return cls.model_validate(known)

    def section(self, kind: type[Kind]) -> Kind:
        """The section of that type, among all of a run's settings."""
        return next(value for _, value in self if isinstance(value, kind))

    def without(self, *names: str) -> Self:
        """A copy with these settings at their defaults, for a cached function whose result they do not shape."""
        return self.model_copy(update={name: type(self).model_fields[name].default for name in names})

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        # Through JSON, so that a logged settings object shows no credentials.
        yield from self.model_dump(mode="json").items()

    def __getstate__(self) -> dict[Any, Any]:
        # Prefect may pickle any task's result to disk. A task that needs a URL's password must be given the URL itself.
        values = {name: value for name, value in self if not isinstance(value, Section)}
        concealed = self.model_dump(include=set(values), context=_CONCEALING)
        changed = {name: concealed[name] for name, value in values.items() if concealed[name] != value}
        return super().__getstate__() | {"__dict__": self.__dict__ | changed}


def _path_as_text(value: object) -> object:
    return fspath(value) if isinstance(value, PathLike) else value


def _one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str | PathLike) else value


def _serialized(location: str, info: SerializationInfo) -> str:
    return conceal(location) if info.mode_is_json() or info.context == _CONCEALING else location


Location = Annotated[str, BeforeValidator(_path_as_text), PlainSerializer(_serialized)]
"""A path or URL. Its JSON form, which manifests and Prefect store, holds no credentials. Nor does its pickle."""

Locations = Annotated[tuple[Location, ...], BeforeValidator(_one_or_many)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
