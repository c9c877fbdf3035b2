"""Running kernels side by side."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    """The cores that this process may run on, or its container's CPU quota if that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_quota() or cores)


@cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """The lowest quota of this process's Linux control groups and their parents, rounded up to whole cores."""
    quotas = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 2 names no controllers. A container may see its own group as the root, which is one of the parents.
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        mount, group = root / "sys/fs/cgroup" / ("cpu" if controllers else ""), Path(name.lstrip("/"))
        for folder in group, *group.parents:
            numbers = " ".join(_read(mount / folder / file) for file in files).split()
            # No limit is written as `max` or as -1.
            if len(numbers) == 2 and numbers[0].isdigit():
                quotas.append(math.ceil(int(numbers[0]) / int(numbers[1])))
    return min(quotas, default=None)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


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
