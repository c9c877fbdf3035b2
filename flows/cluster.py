"""The Dask engine."""

import logging
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker
from threading import Event, Thread
from typing import Any

from prefect.task_runners import TaskRunner

from wordvec_tasks.compute.threads import usable_cores
from wordvec_tasks.core.errors import SettingsError, WordvecError
from wordvec_tasks.core.urls import redact
from wordvec_tasks.settings.operations import ExecutionSettings

log = logging.getLogger("wordvec")

_CONNECT_SECONDS = 10
_POLL_SECONDS = 2.0
_WORKER_SECONDS = 120


@contextmanager
def start_cluster(execution: ExecutionSettings) -> Iterator[tuple[TaskRunner[Any], int]]:
    """A task runner on a local cluster or on the scheduler at `execution.address`, and how many workers it has."""
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise SettingsError('execution.engine = "dask" needs the `dask` extra: pip install ".[dask]"') from None

    if execution.address:
        runner = DaskTaskRunner(address=execution.address, client_kwargs={"timeout": _CONNECT_SECONDS})
    else:
        local = {
            "n_workers": execution.workers or usable_cores(),
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            # Without an address of its own, the dashboard would listen on every interface.
            "dashboard_address": "127.0.0.1:0",
            # Dask would kill the one worker that holds the SVD long before the machine is full.
            "memory_limit": None,
            "silence_logs": logging.CRITICAL,
        }
        # Started now, since starting it later would unblock Ctrl-C for the workers.
        resource_tracker.ensure_running()
        runner = DaskTaskRunner(cluster_kwargs=local)
    with ExitStack() as stack:
        stack.enter_context(_without_main_script())
        try:
            with _deaf_children():
                # The cluster starts when the client is first asked for.
                client = stack.enter_context(runner).client
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except OSError as error:
            message = f"the Dask scheduler at {execution.address} is down or has no worker ({error})"
            raise WordvecError(redact(f"{message}; check execution.address")) from None
        done, deserted = Event(), Event()
        Thread(target=_watch_workers, args=[client, done, deserted], daemon=True).start()
        stack.callback(done.set)
        try:
            yield runner, execution.workers or sum(client.nthreads().values())
        except BaseException:
            if deserted.is_set():
                raise WordvecError("the Dask cluster has no worker left; start some, and run again") from None
            raise


@contextmanager
def _without_main_script() -> Iterator[None]:
    """A new worker process would run the user's script again, and hang if that has no `__main__` guard.

    Workers need nothing from the script, and `multiprocessing` skips a main module whose own name is `__main__`.
    """
    main = sys.modules["__main__"]
    before, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = before


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Ctrl-C goes to the whole process group. Workers end with this process anyway, and need print no traceback."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _watch_workers(client: Any, done: Event, deserted: Event) -> None:
    """Dask would wait for ever. Closing the client cancels what the flow is waiting for."""
    last_seen, warned = time.monotonic(), False
    while not done.wait(_POLL_SECONDS):
        with suppress(OSError):
            if client.nthreads():
                last_seen, warned = time.monotonic(), False
                continue
        if not warned:
            log.warning("The Dask cluster has no worker. Waiting up to %d s for one.", _WORKER_SECONDS)
            warned = True
        if time.monotonic() - last_seen > _WORKER_SECONDS:
            deserted.set()
            client.close()
            return
