"""Reading a settings file. It needs no pydantic, so that a query can find its workspace quickly."""

import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.core.urls import REFERENCE, is_url

DEFAULT_FILE = Path("wordvec.toml")
DEFAULT_WORKSPACE = "artifacts"
PRESETS = ("textbook", "word2vec-basic")

UNSET = "none"
"""TOML has no null, yet a later layer must be able to unset what an earlier one set."""

_LOCATION_KEYS = (
    *("workspace", "ingest.sources", "preprocess.stopwords", "preprocess.dictionary"),
    *("execution.address", "publish.to", "publish.exports", "publish.synonym_decisions"),
)


def read_settings_file(path: Path | None = None) -> dict[str, Any]:
    """The values in `path`, or else in the current folder's `wordvec.toml`, if there is one.

    Relative paths in a file start from its own folder, so that it means the same wherever it is run from.
    """
    if path is None and not DEFAULT_FILE.is_file():
        return {}
    from wordvec_tasks.core.decoding import read_text

    path = path or DEFAULT_FILE
    if not path.is_file():
        raise SettingsError(f"there is no settings file {path}; `wordvec init` writes one")
    try:
        values = tomllib.loads(read_text(path))
    except DataError as error:
        raise SettingsError(str(error)) from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, single ones if it holds a backslash"
        ) from None
    return anchored(values, path.parent)


def anchored(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Nested settings, whose relative paths start from `folder`."""
    return map_locations(values, lambda key, at: at if key == "execution.address" else _anchored(at, folder))


def map_locations(values: Mapping[str, Any], change: Callable[[str, str], str]) -> dict[str, Any]:
    """Nested or dotted settings, with `change(key, location)` in place of each path or URL."""

    def walk(key: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: walk(f"{key}.{name}".lstrip("."), inner) for name, inner in value.items()}
        if isinstance(value, list | tuple):
            return [walk(key, item) for item in value]
        is_location = key in _LOCATION_KEYS or key.rpartition(".")[0] in _LOCATION_KEYS
        return change(key, value) if is_location and isinstance(value, str) and value not in ("", UNSET) else value

    return dict(walk("", values))


def _anchored(location: str, folder: Path) -> str:
    if REFERENCE.match(location):
        return location
    if is_url(location):
        from wordvec_tasks.stages.ingest.drivers import anchored_url  # A query must start without its imports.

        return location if REFERENCE.search(location) else anchored_url(location, folder)
    return os.fspath(folder / Path(location).expanduser())
