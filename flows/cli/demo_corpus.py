"""Real English that every installation has."""

import ast
import inspect
from importlib import import_module
from pathlib import Path

import orjson

_PACKAGES = "numpy", "pandas"
_SHORTEST = 80


def write_docstrings(folder: Path) -> list[Path]:
    """A JSON Lines file for each package, with the prose of one docstring a line."""
    files = []
    for package in _PACKAGES:
        root = Path(inspect.getfile(import_module(package))).parent
        modules = (path for path in sorted(root.rglob("*.py")) if "tests" not in path.relative_to(root).parts)
        texts = dict.fromkeys(text for module in modules for text in _prose(module))
        files.append(folder / f"{package}.jsonl")
        files[-1].write_bytes(b"".join(orjson.dumps({"text": text}) + b"\n" for text in texts))
    return files


def _prose(module: Path) -> list[str]:
    # Much of NumPy's documentation is passed to `add_newdoc`, so any long string of several lines is taken.
    strings = (node.value for node in ast.walk(ast.parse(module.read_bytes())) if isinstance(node, ast.Constant))
    docstrings = (text for text in strings if isinstance(text, str) and len(text) > _SHORTEST and "\n" in text)
    return [" ".join(part for part in text.split("\n\n") if ">>>" not in part) for text in docstrings]
