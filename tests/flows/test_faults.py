"""Whatever goes wrong, `latest` stays whole and the next run equals a clean build."""

import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import naive
import psutil
import pytest
from prefect import get_client
from watching import WORDVEC, eventually, leftovers, processes_in, started, whole_latest

from wordvec_tasks.stages.ingest import groups as ingest

OLD, NEW = naive.zipf_text(0, 40, words=30), naive.zipf_text(1, 40, words=30)
ONE_AT_A_TIME = {"execution.workers": 1, "publish.keep": 1}
CHANGES = {"os.rename", "os.link", "os.symlink", "os.remove", "os.mkdir", "os.rmdir", "os.chmod"}

watchers = []


def audit(event, args):
    if watchers and (event in CHANGES or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))):
        watchers[0](args)


sys.addaudithook(audit)


@contextmanager
def before_every_change(workspace, action):
    """Call `action` before each write, rename, link and removal that Python makes in the workspace."""
    watchers.append(lambda args: any(str(arg).startswith(f"{workspace}/") for arg in args[:2]) and action())
    try:
        yield
    finally:
        watchers.clear()


@pytest.fixture
def releases(run, tmp_path):
    """The id of `latest`, and the id that a clean build of the sources gives now."""
    old = run(OLD).release
    return old, run(NEW, {"workspace": tmp_path / "clean"}).release


def assert_recovers(run, workspace, releases):
    assert whole_latest(workspace) in releases
    assert run(overrides={"workspace": workspace}).release == whole_latest(workspace) == releases[1]
    assert leftovers(workspace) == []


@pytest.mark.parametrize("rerun_every", [16, pytest.param(1, marks=pytest.mark.slow)])
def test_a_crash_before_every_write_rename_and_link(run, tmp_path, releases, rerun_every):
    workspace, crashes = tmp_path / "artifacts", []

    def keep_what_a_crash_would_leave():
        crashes.append(tmp_path / f"crash-{len(crashes)}")
        subprocess.run(["cp", "-a", workspace, crashes[-1]], check=True)

    with before_every_change(workspace, keep_what_a_crash_would_leave):
        run(overrides=ONE_AT_A_TIME)
    assert len(crashes) > 100
    assert {whole_latest(crash) for crash in crashes} == set(releases)
    for crash in crashes[::-rerun_every]:
        assert_recovers(run, crash, releases)


@pytest.mark.parametrize("room", [0, 25, 70, 130])
def test_a_disk_that_fills_up(run, tmp_path, releases, room):
    workspace, changes = tmp_path / "artifacts", iter(range(room, -(10**6), -1))

    def fill():
        if next(changes) <= 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with before_every_change(workspace, fill), pytest.raises(OSError, match="No space"):
        run(overrides=ONE_AT_A_TIME)
    assert_recovers(run, workspace, releases)


def test_a_read_only_workspace_is_named_and_can_still_be_read(run, tmp_path, releases):
    # Root may write anywhere until it gives that up.
    powerless = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", tmp_path / "artifacts"], check=True)
    failed, query = (
        subprocess.run([*powerless, WORDVEC, *args], cwd=tmp_path, capture_output=True, text=True)
        for args in (["run", "in"], ["similar", "w1"])
    )
    subprocess.run(["chmod", "-R", "u+w", tmp_path / "artifacts"], check=True)
    assert (failed.returncode, query.returncode) == (1, 0)
    assert "Permission denied" in failed.stderr
    assert "--workspace" in failed.stderr
    assert_recovers(run, tmp_path / "artifacts", releases)


@pytest.mark.parametrize("change", ["is rewritten", "vanishes"])
def test_a_source_that_changes_mid_read(run, tmp_path, releases, monkeypatch, quick_retries, change):
    source, real = tmp_path / "in" / ("a.txt" if change == "is rewritten" else "b.txt"), ingest.store_parts
    source.write_text("half written")

    def store_parts(*args):
        monkeypatch.setattr(ingest, "store_parts", real)
        source.write_text(NEW) if change == "is rewritten" else source.unlink()
        return real(*args)

    monkeypatch.setattr(ingest, "store_parts", store_parts)
    assert run().release == whole_latest(tmp_path / "artifacts") == releases[1]


@pytest.mark.parametrize("kills", [2, pytest.param(int(os.environ.get("WORDVEC_KILLS", 10)), marks=pytest.mark.slow)])
def test_sigkill_at_random_times(run, server, tmp_path, releases, kills):
    choose, workspace, start = random.Random(kills), tmp_path / "artifacts", tmp_path / "start"
    shutil.copytree(workspace, start, symlinks=True, ignore=shutil.ignore_patterns("runs"))

    def work_until(seconds):
        shutil.rmtree(workspace)
        shutil.copytree(start, workspace, symlinks=True)
        with started(tmp_path, "run", "in", server=server) as process:
            eventually(lambda: any(workspace.glob("history/runs/*")) or process.poll() is not None)
            began = time.monotonic()
            eventually(lambda: time.monotonic() - began > seconds or process.poll() is not None)
        return time.monotonic() - began

    whole_run = work_until(60)
    # A random time may fall after the run's end; the first cannot.
    for seconds in [0, *(choose.uniform(0, whole_run) for _ in range(kills - 1))]:
        work_until(seconds)
        assert_recovers(run, workspace, releases)
    with get_client(sync_client=True) as client:
        recent = client.read_flow_runs(sort="START_TIME_DESC", limit=min(2 * kills, 200))
    assert {flow.state_name for flow in recent} == {"Crashed", "Completed"}


@pytest.mark.parametrize(
    "stop", [signal.SIGINT, *(pytest.param(stop, marks=pytest.mark.slow) for stop in (signal.SIGTERM, signal.SIGKILL))]
)
def test_a_signal_ends_a_running_kernel_and_leaves_no_process(run, tmp_path, releases, stop):
    workspace = tmp_path / "artifacts"
    (tmp_path / "long.txt").write_text("a b c d " * 5_000_000)
    before = set(workspace.glob("store/records/*"))
    with started(tmp_path, "run", "long.txt", "--set", "cooccurrence.window=1000") as process:
        # Two records each for ingest, the vocabulary and encode, and one for preprocess: counting is next.
        eventually(lambda: len(set(workspace.glob("store/records/*")) - before) >= 7)
        busy = psutil.Process(process.pid)
        worked = busy.cpu_times().user
        eventually(lambda: busy.cpu_times().user > worked + 1)
        process.send_signal(stop)
        _, errors = process.communicate(timeout=30)
    assert process.returncode in (-stop, 128 + stop)
    assert "Traceback" not in errors
    eventually(lambda: not processes_in(tmp_path))
    assert whole_latest(workspace) == releases[0]
    assert_recovers(run, workspace, releases)


@pytest.fixture
def stalled_source():
    """A URL whose download waits until the test lets it `go`."""
    asked, go = threading.Event(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(NEW)))
            self.end_headers()

        def do_GET(self):
            asked.set()
            go.wait(120)
            self.do_HEAD()
            self.wfile.write(NEW.encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.02]).start()
        yield f"http://127.0.0.1:{http.server_port}/a.txt", asked, go
        go.set()
        http.shutdown()


def test_a_second_run_and_gc_wait_their_turn_and_say_so(run, server, tmp_path, releases, stalled_source):
    url, asked, go = stalled_source
    with started(tmp_path, "run", url, server=server) as first:
        assert asked.wait(90)
        with started(tmp_path, "run", "in", server=server) as second, started(tmp_path, "gc", "--keep=0") as gc:
            assert "Waiting" in second.stderr.readline()
            assert "Waiting" in gc.stderr.readline()
            assert whole_latest(tmp_path / "artifacts") == releases[0]
            go.set()
            assert [process.wait(90) for process in (first, second, gc)] == [0, 0, 0]
    assert whole_latest(tmp_path / "artifacts") == releases[1]


@pytest.mark.slow
def test_the_prefect_server_dying_mid_run(run, wordvec, tmp_path, releases, stalled_source):
    url, asked, go = stalled_source
    with started(tmp_path, "run", url) as process:
        assert asked.wait(90)
        (own_server,) = psutil.Process(process.pid).children()
        own_server.kill()
        go.set()
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "Prefect server stopped answering" in errors
    assert "Traceback" not in errors
    whole_latest(tmp_path / "artifacts")
    assert wordvec("run", "in").returncode == 0
    assert whole_latest(tmp_path / "artifacts") == releases[1]
