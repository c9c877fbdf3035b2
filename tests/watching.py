"""Looking at a run from outside: its processes, its records and its files."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from wordvec_tasks import open_release
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.settings.checks import CheckSettings
from wordvec_tasks.workspace.promoting import verify

WORDVEC = str(Path(sys.executable).with_name("wordvec"))
NO_CHECKS = {f"checks.{name}": "none" for name in CheckSettings.model_fields}


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


@contextmanager
def started(folder, *args, server=None):
    """A `wordvec` command in the background, killed at the end of the block if it still runs."""
    environment = os.environ | ({"PREFECT_API_URL": f"{server}/api"} if server else {})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([WORDVEC, *map(str, args)], cwd=folder, env=environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def processes_in(folder):
    """The live processes whose current folder is at or below `folder`."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(folder):
                found.append(process)
    return found


def whole_latest(workspace):
    """The id of `latest`, having checked every byte of it."""
    id = open_release(workspace).id
    assert verify(Workspace(workspace), id) == []
    assert (workspace / "latest" / "report.html").stat().st_size
    return id


def built(outcome):
    return [stage for stage, tally in outcome.stages.items() if tally["built"]]


def leftovers(workspace):
    return list(workspace.rglob(".tmp-*"))


def overwrite(path, content):
    path.chmod(0o644)
    path.write_bytes(content)
