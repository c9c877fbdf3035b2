"""Reading a settings file. It needs no pydantic, so that a query can find its workspace quickly."""

import os
import tomllib
from pathlib import Path
from typing import Any

from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.core.urls import is_url

DEFAULT_FILE = Path("wordvec.toml")
DEFAULT_WORKSPACE = "artifacts"
PRESETS = ("textbook", "word2vec-basic")

_PATH_KEYS = ("workspace", "ingest.sources", "preprocess.stopwords", "preprocess.dictionary", "publish.to")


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
    for key in _PATH_KEYS:
        section, _, name = key.rpartition(".")
        table = values.get(section) if section else values
        if isinstance(table, dict) and name in table:
            table[name] = _anchored(table[name], path.parent)
    return values


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_anchored(item, folder) for item in value]
    if not isinstance(value, str) or value in ("", "none") or is_url(value):
        return value
    return os.fspath(folder / Path(value).expanduser())
