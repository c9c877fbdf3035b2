"""Libraries that only some calls need."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, package: str, needed_by: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{needed_by} needs {package}; run `pip install {package}`") from error
