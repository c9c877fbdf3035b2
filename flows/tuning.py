"""Settings for a process that is ours alone. A program that only calls our flows is left as it is."""

import ctypes
import gc
import os
import sys

from wordvec_tasks.compute.threads import cpu_quota, usable_cores

# From glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    """Arrow reads its part when it is imported; the rest applies from now on."""
    # Imports make millions of lasting objects, and the data itself is in arrays.
    gc.set_threshold(200_000, 20, 20)
    # Arrow and BLAS would size their own pools by the host's cores.
    if cpu_quota():
        os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores()))
    # With one heap that keeps what was freed, each shard reuses the last one's pages, whichever thread or library had
    # them. That lowers peak memory by a quarter, and spares page faults, which are dear in virtual machines.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        mallopt(_ARENA_MAX, 1)
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 256 << 20)
