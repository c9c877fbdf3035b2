"""Timing whole processes, and printing tables."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import threadpool_info

from wordvec_tasks.compute.threads import usable_cores

WORDVEC = str(Path(sys.executable).with_name("wordvec"))
CORES = usable_cores()

# A small process of its own, since a child's peak memory starts at its parent's.
_TIMER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - began, usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""
    output: Any = None

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.megabytes:,.0f} MB"


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1e6:.3g} µs" if seconds < 1e-3 else f"{seconds * 1e3:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:.0f} s"


def process(*command: object, env: dict[str, str] | None = None) -> Measured:
    """The wall time of a whole process, and what it printed."""
    # An installed program has its bytecode.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | (env or {})
    timed = [sys.executable, "-c", _TIMER, *map(str, command)]
    done = subprocess.run(timed, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stderr.split()[-2:])
    return Measured(seconds, peak / 1e6 * (1 if sys.platform == "darwin" else 1024), done.stdout)


def wordvec_run(source: Path | str, workspace: Path, *options: str, env: dict[str, str] | None = None) -> Measured:
    """A whole `wordvec run`, with its JSON as the output."""
    whole = process(WORDVEC, "run", source, "-w", workspace, "--json", *options, env=env)
    return replace(whole, output=json.loads(whole.output))


def of_stages(run: Measured, *stages: str) -> Measured:
    """The time that a run spent in these stages, with reading and writing their files."""
    if not all(run.output["stages"][stage]["built"] for stage in stages):
        raise SystemExit(f"{stages} were cached, so their time would mean nothing")
    return replace(run, seconds=sum(run.output["stages"][stage]["seconds"] for stage in stages))


def gigabytes_in(folder: Path) -> float:
    return sum({path.stat().st_ino: path.stat().st_size for path in folder.rglob("*")}.values()) / 1e9


def median(runs: Iterable[Measured]) -> Measured:
    """Of an even number, the slower of the middle two."""
    ordered = sorted(runs, key=lambda run: run.seconds)
    return ordered[len(ordered) // 2]


def print_header(*columns: str) -> None:
    import numpy  # noqa: F401  It loads the BLAS that is reported.

    cpus = Path("/proc/cpuinfo").read_text().splitlines() if sys.platform == "linux" else []
    cpu = next((line.partition(":")[2].strip() for line in cpus if "model name" in line), platform.machine())
    kernels = {library.get("architecture") for library in threadpool_info()} - {None}
    memory = psutil.virtual_memory().total / 1e9
    print(f"{cpu}, {CORES} cores, {memory:.0f} GB, Python {platform.python_version()}, BLAS kernels {kernels}\n")
    print_row(columns)
    print_row(["---"] * len(columns))


def print_row(cells: Sequence[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
