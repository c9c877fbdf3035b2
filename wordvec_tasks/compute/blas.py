"""Keeping BLAS to one thread, since its results depend on how many it has."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is the whole process's, so it stays until the last of any concurrent tasks is done."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(threadpool_limits(1, "blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
