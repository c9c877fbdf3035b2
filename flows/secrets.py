"""Reading what `${env:VARIABLE}` and `${secret:BLOCK}` stand for in a path or URL, when a run starts."""

import os
import re
from urllib.parse import quote

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.urls import REFERENCE, is_url, redact
from wordvec_tasks.settings.file import map_locations
from wordvec_tasks.settings.load import settings_from
from wordvec_tasks.settings.settings import Settings


def with_secrets(settings: Settings) -> Settings:
    given = map_locations(settings.model_dump(exclude_unset=True), lambda _, location: location)
    filled = map_locations(given, _filled)
    return settings if filled == given else settings_from(filled)


def _filled(key: str, location: str) -> str:
    def value(reference: re.Match[str]) -> str:
        kind, name = reference.groups()
        before, after = location[: reference.start()], location[reference.end() :]
        mark = "\0"
        is_hidden = mark not in redact(REFERENCE.sub("x", before) + mark + REFERENCE.sub("x", after))
        if key == "workspace":
            raise SettingsError(f"workspace cannot hold {reference[0]}. Give the folder's own path")
        if kind == "secret" and (before or after) and not is_hidden:
            raise SettingsError(
                f"{key}: {reference[0]} would show in logs and releases. "
                "A secret can be a whole URL, or its user, its password or a part of its query"
            )
        text = _variable(key, name) if kind == "env" else _secret(key, name)
        # A password may hold any character. A whole query, after the `?`, is escaped already.
        return quote(text, safe="") if is_hidden and is_url(before) and not before.endswith("?") else text

    return REFERENCE.sub(value, location)


def _variable(key: str, name: str) -> str:
    if not os.environ.get(name):
        raise SettingsError(f"{key}: the environment variable {name} is not set. Set it for the process that runs this")
    return os.environ[name]


def _secret(key: str, name: str) -> str:
    from prefect import get_client
    from prefect.exceptions import ObjectNotFound
    from prefect.settings import get_current_settings

    if not get_current_settings().api.url:
        raise SettingsError(f"{key}: the Secret block {name} needs a Prefect server. Set PREFECT_API_URL")
    try:
        with get_client(sync_client=True) as client:
            return str(client.read_block_document_by_name(name, "secret").data["value"])
    except ObjectNotFound:
        raise SettingsError(f"{key}: there is no Secret block {name}. Add it on the Blocks page of the UI") from None
