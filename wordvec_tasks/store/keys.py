"""Cache keys: everything that shapes a stage's output, and nothing else."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import orjson

_PACKAGE = Path(__file__).parent.parent
_SHARED_CODE = ("core", "compute", "store")


def digest_of(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()


@dataclass(frozen=True)
class Recipe:
    """A stage's code and the libraries that shape its bytes."""

    stage: str
    libraries: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    """Other stages whose code it calls."""

    def key(self, step: str, *inputs: object) -> str:
        """`inputs` are JSON values: settings and content digests, never locations or times."""
        return digest_of([self.stage, step, _code_version(self.stage, *self.uses), self.versions(), inputs])

    def versions(self) -> dict[str, str]:
        return {name: _library_version(name) for name in ("numpy", "pyarrow", *self.libraries)}


@cache
def _code_version(*stages: str) -> str:
    """A digest of the source itself, which unlike a version number cannot be forgotten."""
    folders = *(f"stages/{stage}" for stage in stages), *_SHARED_CODE
    files = sorted(path for folder in folders for path in (_PACKAGE / folder).rglob("*.py"))
    return digest_of([path.read_text("utf-8") for path in files])


@cache
def _library_version(name: str) -> str:
    from importlib.metadata import version  # Slow to import, and queries need only `digest_of`.

    return version(name)
