"""Layering defaults, a preset, a file and overrides into checked settings."""

import logging
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.section import Section
from wordvec_tasks.core.urls import absolute, redact
from wordvec_tasks.settings.file import DEFAULT_WORKSPACE, PRESETS, UNSET, read_settings_file
from wordvec_tasks.settings.settings import Settings

log = logging.getLogger("wordvec")

OUTPUTS = "publish.to", "publish.exports"
"""What a run writes outside its workspace."""

_OTHER_NAMES_FOR_DIMENSIONS = "vector_size", "dim"
_TOML_VALUE = re.compile(r"""\[\s*(["'].*)?\]|".*"|'.*'""", re.DOTALL)


def load_settings(
    file: Path | str | None = None, *, preset: str | None = None, overrides: Mapping[str, Any] | None = None
) -> Settings:
    """Defaults, then the preset, then `file` (else ./wordvec.toml), then `overrides` such as `{"seed": 1}`."""
    values, overrides = read_settings_file(Path(file) if file else None), overrides or {}
    return settings_from(preset_values(preset), values, _for_a_trial(values, overrides), overrides)


def _for_a_trial(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, str]:
    """A run in another workspace than the file's own must not overwrite what that one publishes."""
    in_file, given = dict(dotted(values)), dict(dotted(overrides))
    outputs = [key for key in OUTPUTS if not _is_unset(in_file.get(key) or None)]
    if not outputs or "workspace" not in given:
        return {}
    own, other = (absolute(str(layer.get("workspace", DEFAULT_WORKSPACE))) for layer in (in_file, given))
    if own == other or not ("workspace" in in_file or Path(own).exists()):
        return {}
    if ignored := [key for key in outputs if not any(name.startswith(key) for name in given)]:
        log.warning(
            "This run is in another workspace than the settings file's, so it ignores the file's %s. "
            "Give that with --set if you want it.",
            " and ".join(ignored),
        )
    return dict.fromkeys(outputs, UNSET)


def settings_from(*layers: Mapping[str, Any]) -> Settings:
    """Settings from nested or dotted values, where a later layer wins."""
    known = all_fields()
    nested: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in dotted(layer)):
        table, _, entry = key.rpartition(".")
        if table in _tables():
            key, value = table, {entry: value}
        if key not in known:
            raise SettingsError(_unknown(key, known))
        if isinstance(value, bool) and bool not in (known[key].annotation, *get_args(known[key].annotation)):
            raise SettingsError(f"{key} cannot be {str(value).lower()}. {known[key].description}")
        section, _, name = key.rpartition(".")
        values = nested.setdefault(section, {}) if section else nested
        if key in _tables():
            value = _merged(values.get(name), value)
        elif _is_unset(value) and type(None) in get_args(known[key].annotation):
            value = None
        values[name] = value
    try:
        return Settings.model_validate(nested)
    except ValidationError as error:
        raise SettingsError("; ".join(map(_describe, error.errors()))) from None


def preset_values(name: str | None) -> dict[str, object]:
    if name is None:
        return {}
    if name not in PRESETS:
        raise SettingsError(f"there is no preset {name!r}; the presets are {', '.join(PRESETS)}")
    return tomllib.loads((files("wordvec_config") / f"{name}.toml").read_text("utf-8"))


def parse_overrides(assignments: Iterable[str]) -> dict[str, object]:
    """`KEY=VALUE` pairs. Only a list or a quoted string is read as TOML, so that `007` can stay text."""
    overrides: dict[str, object] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise SettingsError(f"--set needs KEY=VALUE, not {redact(assignment)!r}")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"] if _TOML_VALUE.fullmatch(text) else text
        except tomllib.TOMLDecodeError:
            raise SettingsError(f"--set {key}: a list or a quoted value must be TOML, such as ['a', 'b']") from None
    return overrides


def all_fields() -> dict[str, FieldInfo]:
    """Every setting by its dotted key."""
    fields: dict[str, FieldInfo] = {}
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, Section):
            fields |= {f"{name}.{key}": inner for key, inner in type(field.default).model_fields.items()}
        else:
            fields[name] = field
    return fields


def dotted(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting by its dotted key. A setting that is a table, such as `publish.exports`, comes whole."""
    for key, value in values.items():
        if isinstance(value, Mapping) and prefix + key not in _tables():
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


@cache
def _tables() -> set[str]:
    return {key for key, field in all_fields().items() if get_origin(field.annotation) in (dict, Mapping)}


def _merged(earlier: object, table: object) -> object:
    """A layer changes only the entries that it names. `none` removes an entry, or all of them."""
    if not isinstance(table, Mapping):
        return {} if _is_unset(table) else table
    entries = {**(earlier if isinstance(earlier, Mapping) else {}), **table}
    return {name: value for name, value in entries.items() if not _is_unset(value)}


def _is_unset(value: object) -> bool:
    return value is None or (isinstance(value, str) and value in (UNSET, ""))


def _unknown(key: str, known: Iterable[str]) -> str:
    name = key.rpartition(".")[2]
    name = "dimensions" if name in _OTHER_NAMES_FOR_DIMENSIONS else name
    close = get_close_matches(key.lower(), known, 1, 0.85) or [k for k in known if k.rpartition(".")[2] == name]
    hint = f"did you mean {' or '.join(close)}?" if close else "`wordvec init` writes a file that lists them all"
    return f"there is no setting {key}; {hint}"


def _describe(error: ErrorDetails) -> str:
    key = ".".join(str(part) for part in error["loc"][:2])
    message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not key:
        return message
    return f"{key}: {message}" if isinstance(error["input"], dict) else redact(f"{key} = {error['input']!r}: {message}")
