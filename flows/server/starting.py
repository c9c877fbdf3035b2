"""Importing Prefect sooner, in a process that is ours alone."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """Imports make millions of objects that live for ever, and collecting among them is a fifth of their time."""
    # httpx does without its command line if that cannot be imported.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
