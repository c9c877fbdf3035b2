"""`manifest.json`: what a release holds and what it was made from."""

import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

import orjson

from wordvec_tasks.core.errors import RUN_REPAIRS_IT, NewerFormatError, ReleaseError
from wordvec_tasks.core.statistics import SourceRecord, Statistics
from wordvec_tasks.store.keys import digest_of

FORMAT = 2
MANIFEST = "manifest.json"
REPORT = "report.html"
MIRROR_POINTER = "latest.txt"
ID_LENGTH = 12

_DIGEST = re.compile("[0-9a-f]{64}")


def is_release_id(name: str) -> bool:
    return re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", name) is not None


class IdMapping(TypedDict):
    digest: str
    """Of the word list."""
    inherited: int
    """How many ids the release had that this one continues from."""
    previous: str | None
    """What was `latest` when it was built."""
    extends_previous: bool | None
    """Whether no id of that release names another word now."""
    in_text_order: NotRequired[bool]
    """Whether some words got their ids in their order of appearance. It is true where it is missing."""


@dataclass(frozen=True)
class Manifest:
    id: str
    stages: list[str]
    settings: dict[str, Any]
    """As JSON. `Reader.settings` has them typed."""
    libraries: dict[str, str]
    statistics: Statistics
    id_mapping: IdMapping | None
    files: dict[str, str]
    """Each data file's SHA-256."""
    sources: list[SourceRecord]
    code: str | None = None
    """A digest of the code that built it."""

    def parts(self, folder: str) -> list[str]:
        return sorted(name for name in self.files if name.startswith(f"{folder.rstrip('/')}/"))

    def to_bytes(self) -> bytes:
        content = {"format": FORMAT, **vars(self)}
        return orjson.dumps({**content, "checksum": digest_of(content)}, option=orjson.OPT_INDENT_2)

    @classmethod
    def from_bytes(cls, data: bytes, where: object) -> Self:
        try:
            content = orjson.loads(data)
            if content["format"] > FORMAT:
                raise NewerFormatError(
                    f"the release at {where} has format {content['format']}, and this wordvec reads up to {FORMAT}; "
                    "upgrade wordvec"
                )
            if content.pop("checksum") != digest_of(content):
                raise ValueError("its checksum is wrong")
            manifest = cls(**{field.name: content[field.name] for field in fields(cls) if field.name in content})
            # Both become paths, and a mirror's manifest comes from another machine.
            if not all(map(_DIGEST.fullmatch, manifest.files.values())) or not is_release_id(manifest.id):
                raise ValueError("it holds a malformed digest")
        except (ValueError, KeyError, TypeError) as error:
            raise ReleaseError(f"the manifest at {where} is damaged ({error}){RUN_REPAIRS_IT}") from None
        return manifest


def in_text_order(manifest: Manifest) -> bool:
    return manifest.id_mapping is not None and manifest.id_mapping.get("in_text_order", True)


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.from_bytes((folder / MANIFEST).read_bytes(), folder)
    except FileNotFoundError:
        raise ReleaseError(f"{folder / MANIFEST} is missing{RUN_REPAIRS_IT}") from None
