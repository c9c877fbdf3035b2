"""The Dask engine."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from prefect.task_runners import TaskRunner

from wordvec_tasks.compute.threads import usable_cores
from wordvec_tasks.errors import SettingsError, WordvecError
from wordvec_tasks.settings.operations import ExecutionSettings
from wordvec_tasks.urls import redact

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 120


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
        runner = DaskTaskRunner(cluster_kwargs=local)
    with ExitStack() as stack:
        try:
            stack.enter_context(runner)
            runner.client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except OSError as error:
            message = f"the Dask scheduler at {execution.address} is down or has no worker ({error})"
            raise WordvecError(redact(f"{message}; check execution.address")) from None
        yield runner, execution.workers or sum(runner.client.nthreads().values())
