"""A run's process, as the supervisor sees it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from uuid import UUID

from prefect.settings import get_current_settings

from wordvec_tasks.settings.settings import Settings

from ..parameters.stored import given_values


class Child:
    """Each run has a process of its own, so that it gives its memory back, and its death is not that of `serve`."""

    def __init__(self, run: UUID, settings: Settings) -> None:
        self.run = run
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.process", str(run)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | get_current_settings().to_environment_variables(exclude_unset=True),
            text=True,
            start_new_session=True,
        )
        assert self.process.stdin
        # A pipe, unlike arguments and the environment, shows the credentials to no other process.
        with suppress(BrokenPipeError):
            print(json.dumps(given_values(settings)), file=self.process.stdin, flush=True)

    def kill(self) -> None:
        """End it and any Dask workers that it started. Kernels cannot be interrupted, and the store needs no notice."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def cause_of_death(self) -> str:
        code = self.process.returncode
        if code == -signal.SIGKILL:
            return "Its process was killed. If memory ran out, lower vocabulary.size or execution.memory."
        return f"Its process ended early ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})."
