import threading
from contextlib import suppress

import psutil
import pytest
from scheduling.serving import TEXT, Served, Site
from watching import processes_in


@pytest.fixture
def start(tmp_path, tmp_path_factory):
    """`start("serve", "in")` runs the command in `tmp_path`, with a server of its own unless `server=ADDRESS`."""
    commands = []

    def start(*args, server=None, port=0, env=None):
        shared = {"PREFECT_API_URL": f"{server}/api"} if server else {}
        args = args if port is None else (*args, "--port", port)
        commands.append(Served(tmp_path, tmp_path_factory.mktemp("log") / "output", args, shared | (env or {})))
        commands[-1].wait_until_up()
        return commands[-1]

    yield start
    for command in commands:
        command.process.kill()
        command.process.wait()
        print(command.output)
    for process in processes_in(tmp_path):
        with suppress(psutil.Error):
            process.kill()


@pytest.fixture
def write(tmp_path):
    """`write(text)` replaces the corpus `in/` in one step, since a run may be reading it."""

    def write(text):
        (tmp_path / "draft").write_text(text)
        (tmp_path / "draft").replace(tmp_path / "in" / "a.txt")

    (tmp_path / "in").mkdir()
    write(TEXT)
    return write


@pytest.fixture
def site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site
        site.open.set()
        site.shutdown()
