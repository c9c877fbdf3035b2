"""Telling URLs from paths, and showing them without their secrets."""

import re
from pathlib import Path

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# A secret key may hold slashes, which people paste in unescaped.
_USER = re.compile(r"(?<=://)(?:[^/\s]*|[^/\s:]+:(?!\d+/|//)\S*)@")
# Outside HTTP a question mark may be a glob's, unless a `key=` follows it.
_QUERY = re.compile(r"(\bhttps?://[^\s?]*\?|://[^\s?]*\?(?=[\w.-]+=))[^\s'\"]+", re.IGNORECASE)

REFERENCE = re.compile(r"\$\{(env|secret):([\w.-]+)\}")
"""Names an environment variable or a Secret block, which is read when a run starts."""


def is_url(location: str) -> bool:
    return _SCHEME.search(location) is not None


def absolute(location: str) -> str:
    return location if is_url(location) else str(Path(location).expanduser().resolve())


def redact(text: str) -> str:
    """Hide the user, password and query of every URL in `text`; a signed URL keeps its secret in the query."""
    return _QUERY.sub(r"\1***", _USER.sub("***@", text))


def conceal(location: str) -> str:
    """A setting as it may be stored. One that names its secrets, and spells out no password, stays as it is."""
    if not REFERENCE.search(location):
        return redact(location)
    user = _USER.search(REFERENCE.sub("", location))
    return redact(location) if user and user[0].partition(":")[2] != "@" and ":" in user[0] else location
