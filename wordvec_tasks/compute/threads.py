"""Running kernels side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def stream(function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None) -> Iterator[Result]:
    """`map` on threads. Results come in order, and only a few items are taken ahead, so memory stays bounded."""
    workers = workers or usable_cores()
    if workers == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def spread(function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None) -> list[Result]:
    """`map` on threads, for results that all fit in memory. No thread idles behind a slow item."""
    with ThreadPoolExecutor(workers or usable_cores()) as pool:
        return list(pool.map(function, items))
