"""From the parameters that Prefect stores, which hold no credentials, back to settings that do."""

from collections.abc import Mapping, Sequence
from typing import Any

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.urls import is_url, redact
from wordvec_tasks.settings.load import dotted, settings_from
from wordvec_tasks.settings.settings import Settings

_HIDDEN = "***"


def settings_for_run(served: Mapping[str, Any], stored: Mapping[str, Any]) -> Settings:
    """A run's `stored` settings, laid over those that `serve` was started with."""
    originals, changes = dict(dotted(served)), dict(dotted(stored))
    for key, value in changes.items():
        original = originals.get(key)
        if isinstance(value, str):
            changes[key] = _with_credentials(key, [value], _as_list(original))[0]
        elif isinstance(value, list):
            changes[key] = _with_credentials(key, value, _as_list(original))
        elif isinstance(value, int) and isinstance(original, int) and float(value) == float(original):
            # A browser rounds whole numbers past 2**53, such as a large seed.
            changes[key] = original
    return settings_from(originals, changes)


def _as_list(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _with_credentials(key: str, entries: Sequence[Any], originals: Sequence[Any]) -> list[Any]:
    """Credentials go back to the very URL they came from, so that editing a host in the UI cannot divert them."""
    restored = list(entries)
    for hidden in {entry for entry in entries if isinstance(entry, str) and is_url(entry) and _HIDDEN in entry}:
        # URLs that differ in their queries alone look alike, and only their order tells them apart.
        places = [at for at, entry in enumerate(entries) if entry == hidden]
        matches = [entry for entry in originals if isinstance(entry, str) and redact(entry) == hidden]
        if len(places) != len(matches):
            raise SettingsError(
                f"{key}: cannot tell what {_HIDDEN} stands for in {redact(hidden)}; "
                "leave such URLs as they are, or change them in the settings file and restart `wordvec serve`"
            )
        for at, original in zip(places, matches, strict=True):
            restored[at] = original
    return restored
