"""What every group of settings has in common."""

from collections.abc import Iterator
from os import PathLike, fspath
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer

from wordvec_tasks.core.urls import redact


class Section(BaseModel):
    """Frozen, closed to unknown keys, and documented by the docstring under each field."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, hide_input_in_errors=True, allow_inf_nan=False
    )

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        # Through JSON, so that a logged settings object shows no credentials.
        yield from self.model_dump(mode="json").items()


def _path_as_text(value: object) -> object:
    return fspath(value) if isinstance(value, PathLike) else value


def _one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str | PathLike) else value


Location = Annotated[str, BeforeValidator(_path_as_text), PlainSerializer(redact, when_used="json")]
"""A path or URL. Its JSON form, which manifests and Prefect store, holds no credentials."""

Locations = Annotated[tuple[Location, ...], BeforeValidator(_one_or_many)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
