"""Importing Prefect sooner, in a process that is ours alone."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache


def shorten_start() -> None:
    """Spare Prefect's HTTP clients work that they do not need. Call it before they are imported."""
    import ssl

    # httpx does without its command line if that cannot be imported.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # Each client reads the same file of certificates, and a run makes six of them.
    new, shared = ssl.create_default_context, cache(ssl.create_default_context)
    ssl.create_default_context = lambda *args, **given: (shared if given.get("cafile") else new)(*args, **given)


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For imports, which make millions of objects that live for ever. Collecting among them is a fifth of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
