"""Which code a module runs: our own files and the libraries, as its imports tell."""

import hashlib
import re
import sys
import unicodedata
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parent.parent
# Parsing every file would add a tenth of a second to each run. A test holds this pattern equal to Python's parser.
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) import (\([^)]*\)|.+)|import ([\w.]+)(?: as \w+)? *(?:#.*)?$)", re.MULTILINE)
# These fetch, check or schedule, and shape no stored byte. An upgrade of one must not empty the cache.
_PLUMBING = {
    "asyncpg",
    "backports",
    "requests",
    "fsspec",
    "orjson",
    "platformdirs",
    "psutil",
    "pydantic",
    "threadpoolctl",
    "typing_extensions",
}


@cache
def code_digest(module: str) -> str:
    """A digest of the module's source and of all ours that it imports. Unlike a version, it cannot be forgotten."""
    sources = (_source(name) for name in sorted(_reached_from([module])))
    return hashlib.sha256("\0".join(source for source in sources if source).encode()).hexdigest()


@cache
def libraries_of(module: str) -> dict[str, str]:
    """The version of each installed library that the module imports, directly or through our other modules."""
    names = {name.partition(".")[0] for name in _reached_from([module])} - {_ROOT.name, *_PLUMBING}
    found = {name.replace("_", "-"): installed_version(name) for name in sorted(names - sys.stdlib_module_names)}
    found["unicodedata"] = unicodedata.unidata_version if "unicodedata" in names else None
    return {name: version for name, version in found.items() if version}


@cache
def installed_version(library: str) -> str | None:
    from importlib import metadata  # Slow to import, and queries do not need it.

    try:
        return unicodedata.unidata_version if library == "unicodedata" else metadata.version(library)
    except metadata.PackageNotFoundError:
        return None


@cache
def imports_of(module: str) -> set[str]:
    """The modules that one of ours names in an import, also inside its functions."""
    found: set[str] = set()
    for package, names, plain in _IMPORT.findall(_source(module) or ""):
        found.add(package or plain)
        if _path(package).is_dir():
            found.update(child for name in re.findall(r"\w+", names) if _source(child := f"{package}.{name}"))
    return found


def _reached_from(modules: list[str]) -> set[str]:
    found, pending = set(), set(modules)
    while pending:
        found |= pending
        pending = set().union(*map(imports_of, pending)) - found
    return found


def _path(module: str) -> Path:
    top, *steps = module.split(".")
    return _ROOT.joinpath(*steps) if top == _ROOT.name else _ROOT / "-"


@cache
def _source(module: str) -> str | None:
    """None for a module that is not ours, and for a package, which holds no code here."""
    file = _path(module).with_suffix(".py")
    return file.read_text("utf-8") if file.is_file() else None
