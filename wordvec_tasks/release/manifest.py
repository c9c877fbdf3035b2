"""`manifest.json`: what a release holds and what it was made from."""

import re
from dataclasses import dataclass, fields
from typing import Any, Self

import orjson

from wordvec_tasks.core.errors import RUN_MENDS_IT, NewerFormatError, ReleaseError
from wordvec_tasks.store.keys import digest_of

FORMAT = 1
MANIFEST = "manifest.json"
REPORT = "report.html"
MIRROR_POINTER = "latest.txt"
ID_LENGTH = 12

LEXICON = "lexicon.parquet"
VOCABULARY = "vocabulary.parquet"
COOCCURRENCE = "cooccurrence.npz"
VECTORS = "vectors.npz"
NEIGHBORS = "neighbors.parquet"

_DIGEST = re.compile("[0-9a-f]{64}")


def is_release_id(name: str) -> bool:
    return re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", name) is not None


def release_id(files: dict[str, str], shaping_settings: dict[str, Any]) -> str:
    return digest_of([files, shaping_settings])[:ID_LENGTH]


def part_names(folder: str, digests: list[str]) -> dict[str, str]:
    """Numbered so that they sort by name into corpus order."""
    width = max(5, len(str(len(digests))))
    return {f"{folder}/part-{number:0{width}}.parquet": digest for number, digest in enumerate(digests)}


@dataclass(frozen=True)
class Manifest:
    id: str
    stages: list[str]
    settings: dict[str, Any]
    libraries: dict[str, str]
    statistics: dict[str, Any]
    id_mapping: dict[str, Any] | None
    """The word list's `digest`, how many ids it `inherited`, the `previous` latest and whether it `extends` that."""
    files: dict[str, str]
    """Each data file's SHA-256."""
    sources: list[dict[str, Any]]

    def parts(self, folder: str) -> list[str]:
        return sorted(name for name in self.files if name.startswith(f"{folder}/"))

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
            manifest = cls(**{field.name: content[field.name] for field in fields(cls)})
            # Both become paths, and a mirror's manifest comes from another machine.
            if not all(map(_DIGEST.fullmatch, manifest.files.values())) or not is_release_id(manifest.id):
                raise ValueError("it holds a malformed digest")
        except (ValueError, KeyError, TypeError) as error:
            raise ReleaseError(f"the manifest at {where} is damaged ({error}){RUN_MENDS_IT}") from None
        return manifest
