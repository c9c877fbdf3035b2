"""Settings as Prefect stores them, with no credentials, and the way back to the settings of a run."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.urls import REFERENCE, absolute, conceal, is_url, redact
from wordvec_tasks.settings.file import UNSET, map_locations
from wordvec_tasks.settings.load import OUTPUTS, dotted, settings_from
from wordvec_tasks.settings.settings import Settings

_SOURCES = "ingest.sources"
_HIDDEN = "***"
_MORE = "*** and {:,} more"
# Prefect refuses parameters of more than 512 kB.
_MOST_SOURCE_BYTES = 100_000
_SOURCES_SHOWN = 20


def stored_form(settings: Settings, over: Settings | None = None) -> dict[str, Any]:
    """Every setting, as JSON. Where `settings` unsets what `over` sets, it says `none`, since a null is ignored."""
    values = settings.model_dump(mode="json")
    sources = values["ingest"]["sources"]
    if len(orjson.dumps(sources)) > _MOST_SOURCE_BYTES:
        sources[_SOURCES_SHOWN:] = [_more(sources)] * (len(sources) > _SOURCES_SHOWN)
    for key, value in dotted(over.model_dump() if over else {}):
        section, _, name = key.rpartition(".")
        if section and value is not None and values[section][name] is None:
            values[section][name] = UNSET
    return values


def given_values(settings: Settings) -> dict[str, Any]:
    """Only the settings that were given, with their credentials. It is all that another process needs."""

    def spelled(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: spelled(inner) for name, inner in value.items()}
        return UNSET if value is None else value

    return dict(spelled(settings.model_dump(exclude_unset=True)))


def without_nulls(values: Mapping[str, Any] | None) -> dict[str, Any]:
    """The UI stores a null for each optional field that was left alone, so a null never means "unset"."""
    kept = {name: value for name, value in (values or {}).items() if value is not None}
    return {name: without_nulls(value) if isinstance(value, Mapping) else value for name, value in kept.items()}


def settings_for_run(deployed: Mapping[str, Any] | None, stored: Mapping[str, Any] | None) -> Settings:
    """The `deployed` settings, with the changes that a run's `stored` parameter makes to them."""
    given = without_nulls(deployed)
    base = settings_from(given)
    originals, shown = dict(dotted(base.model_dump())), dict(dotted(stored_form(base)))
    changes: dict[str, Any] = {}
    for key, value in dotted(without_nulls(stored)):
        if not _is_same(value, shown.get(key)) and (value or key != _SOURCES):
            changes[key] = _restored(key, value, originals.get(key))
    # A trial in another workspace must not overwrite what the deployment publishes.
    is_trial = absolute(str(changes.get("workspace", base.workspace))) != absolute(base.workspace)
    settings = settings_from(given, {key: UNSET for key in OUTPUTS if is_trial and originals.get(key)}, changes)
    _refuse_new_references(base, settings)
    return settings


def require_credentials(settings: Settings) -> None:
    def check(key: str, location: str) -> str:
        if _lacks_credentials(location):
            raise SettingsError(
                f"{key}: the credentials of {redact(location)} were removed when the settings were stored. "
                "Write ${secret:BLOCK} or ${env:VARIABLE} in their place, so that the run can read them"
            )
        return location

    map_locations(settings.model_dump(exclude_unset=True), check)


def _is_same(value: object, shown: object) -> bool:
    if isinstance(value, int) and isinstance(shown, int):
        # A browser rounds whole numbers past 2**53, such as a large seed.
        return float(value) == float(shown)
    return value == shown


def _more(sources: Sequence[str]) -> str:
    return _MORE.format(len(sources) - _SOURCES_SHOWN)


def _lacks_credentials(location: object) -> bool:
    return isinstance(location, str) and is_url(location) and (f"{_HIDDEN}@" in location or f"?{_HIDDEN}" in location)


def _restored(key: str, value: Any, original: Any) -> Any:
    if isinstance(value, Mapping) and isinstance(original, Mapping):
        changed = {name: entry for name, entry in value.items() if entry != conceal(original.get(name, ""))}
        return {name: _restored(key, entry, original.get(name)) for name, entry in changed.items()}
    if not isinstance(value, list):
        return _with_credentials(key, [value], _as_list(original))[0]
    originals = _as_list(original)
    if _more(originals) in value:
        at = value.index(_more(originals))
        value = [*value[:at], *map(conceal, originals[_SOURCES_SHOWN:]), *value[at + 1 :]]
    return _with_credentials(key, value, originals)


def _as_list(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _with_credentials(key: str, entries: Sequence[Any], originals: Sequence[Any]) -> list[Any]:
    """Credentials go back to the very URL they came from, so that editing a host in the UI cannot divert them."""
    restored = list(entries)
    for hidden in set(filter(_lacks_credentials, entries)):
        # URLs that differ in their queries alone look alike, and only their order tells them apart.
        places = [at for at, entry in enumerate(entries) if entry == hidden]
        matches = [entry for entry in originals if isinstance(entry, str) and conceal(entry) == hidden]
        if len(places) != len(matches):
            raise SettingsError(
                f"{key}: cannot tell what {_HIDDEN} stands for in {redact(hidden)}. "
                "Leave such URLs as they are, or change them in the deployment's own settings"
            )
        for at, original in zip(places, matches, strict=True):
            restored[at] = original
    return restored


def _refuse_new_references(base: Settings, settings: Settings) -> None:
    """Otherwise whoever can start a run could send any secret to a host of their own."""
    if added := _references(settings) - _references(base):
        key, location = min(added)
        raise SettingsError(
            f"{key}: a run cannot add or change {redact(location)}, because it names a secret or a variable. "
            "Change it in the deployment's own settings"
        )


def _references(settings: Settings) -> set[tuple[str, str]]:
    found = set()

    def note(key: str, location: str) -> str:
        if REFERENCE.search(location):
            found.add((key, location))
        return location

    map_locations(settings.model_dump(), note)
    return found
