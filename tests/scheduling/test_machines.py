"""Machines and shells that are ordinary, but unlike a developer's."""

import os
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from scheduling.records import events_of
from scheduling.serving import TEXT
from watching import WORDVEC, whole_latest

from wordvec_flows.parameters.stored import given_values, settings_for_run, stored_form
from wordvec_tasks import open_release
from wordvec_tasks.compute.threads import cpu_quota, usable_cores
from wordvec_tasks.settings.load import settings_from

ROOT = Path(__file__).parents[2]
LITTLE = "run", "in", "--only", "ingest"


@pytest.fixture
def environment(server):
    return os.environ | {"PREFECT_API_URL": f"{server}/api"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000"}, 1),
        (
            "4:cpu,cpuacct:/docker/x\n3:cpuset:/",
            {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"},
            3,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ("", {}, None),
    ],
)
def test_threads_follow_the_cpu_quota(tmp_path, monkeypatch, groups, files, cores):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{n}": t for n, t in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text and f"{text}\n")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("wordvec_tasks.compute.threads.cpu_quota", lambda: cpu_quota(tmp_path))
    assert usable_cores() == (cores or 64)


def test_a_long_list_of_sources_is_stored_short_and_comes_back_whole():
    served = settings_from(
        {"ingest.sources": [f"a-folder-with-a-long-name/{number:030}.txt" for number in range(13_000)]}
    )
    stored = stored_form(served)
    assert len(str(stored)) < 10_000
    assert settings_for_run(given_values(served), stored) == served
    stored["ingest"]["sources"].append("more")
    assert settings_for_run(given_values(served), stored).ingest.sources == (*served.ingest.sources, "more")


@pytest.mark.slow
def test_13000_long_paths_on_the_command_line(wordvec, server, environment, tmp_path):
    names = [f"{number:060}.txt" for number in range(13_000)]
    for name in names:
        (tmp_path / name).write_text(TEXT)
    done = wordvec("run", *names, "--only", "ingest", server=server)
    assert done.returncode == 0, done.stderr
    assert len(open_release(tmp_path / "artifacts").manifest.sources) == len(names)


@pytest.mark.slow
@pytest.mark.parametrize("shell", ['"$@" >&-', 'set -o pipefail; "$@" 2>&1 | true'])
def test_a_closed_stdout_is_no_failure(write, environment, tmp_path, shell):
    assert subprocess.run(["bash", "-c", shell, "-", WORDVEC, *LITTLE], cwd=tmp_path, env=environment).returncode == 0
    whole_latest(tmp_path / "artifacts")


@pytest.mark.slow
def test_a_read_only_package_with_a_read_only_home(write, tmp_path):
    locked = tmp_path / "locked"
    for folder, name in ("flows", "wordvec_flows"), ("wordvec_tasks", "wordvec_tasks"), ("config", "wordvec_config"):
        shutil.copytree(ROOT / folder, locked / name, ignore=shutil.ignore_patterns("__pycache__"))
    (locked / "home").mkdir()
    subprocess.run(["chmod", "-R", "a-w", locked], check=True)
    # Root would write there all the same, so it gives up that right.
    as_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "NUMBA_", "PREFECT_HOME"))
    }
    here = {"cwd": tmp_path, "env": kept | {"HOME": str(locked / "home"), "PYTHONPATH": str(locked)}}
    try:
        where = "import wordvec_tasks; print(wordvec_tasks.__file__)"
        assert subprocess.check_output([sys.executable, "-c", where], text=True, **here).startswith(str(locked))
        assert subprocess.run([*as_user, "touch", locked / "home/x"], capture_output=True).returncode != 0
        done = subprocess.run([*as_user, WORDVEC, "run", "in", "--only=encode"], capture_output=True, text=True, **here)
    finally:
        subprocess.run(["chmod", "-R", "u+w", locked], check=True)
    assert (done.returncode, done.stderr) == (0, "")
    whole_latest(tmp_path / "artifacts")


class Socks(socketserver.StreamRequestHandler):
    """A SOCKS5 proxy that leads only to the test's Prefect server."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        is_named = self.rfile.read(4)[3] == 3
        self.rfile.read((self.rfile.read(1)[0] if is_named else 4) + 2)
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        self.server.used += 1
        with socket.create_connection(("127.0.0.1", self.server.leads_to)) as onward:
            threading.Thread(target=_copy, args=[onward, self.connection], daemon=True).start()
            _copy(self.connection, onward)


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


@pytest.mark.slow
def test_a_socks_proxy_carries_the_records_unless_the_server_is_local(write, wordvec, server, environment, tmp_path):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.used, proxy.leads_to, proxy.daemon_threads = 0, int(server.rpartition(":")[2]), True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        cleared = {name: "" for name in os.environ if name.lower().endswith("_proxy")}
        address = f"127.0.0.1:{proxy.server_address[1]}"

        done = wordvec(*LITTLE, "-w", "own", env=cleared | {"all_proxy": f"socks://{address}"})
        assert (done.returncode, done.stderr, proxy.used) == (0, "", 0)

        done = wordvec(*LITTLE, server=server, env=cleared | {"all_proxy": f"socks5h://{address}"})
        assert (done.returncode, done.stderr) == (0, "")
        assert proxy.used and events_of(tmp_path / "artifacts", 1)

        done = wordvec(*LITTLE, env=cleared | {"all_proxy": f"socks4://{address}"})
        assert (done.returncode, "Use socks5" in done.stderr) == (1, True)
        proxy.shutdown()


@pytest.mark.slow
def test_dask_from_a_script_with_no_main_guard_and_a_password(site, environment, tmp_path):
    settings = {"ingest.sources": site.url, "execution.engine": "dask", "execution.workers": 1}
    script = f"from wordvec_flows import refresh\nprint('started')\nrefresh({settings}, ['ingest'])\n"
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=400
    )
    assert (done.returncode, done.stdout) == (0, "started\n"), done.stderr
    whole_latest(tmp_path / "artifacts")
