import os
import signal
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import httpx
import pytest
from hypothesis import settings

# Before Prefect is imported: no telemetry, and no server but the tests' own.
for name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[name]
os.environ |= {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_PROFILES_PATH": str(Path(__file__).with_name("no-profiles.toml")),
    "PREFECT_SERVER_API_AUTH_STRING": "test:pw",
    "PREFECT_API_AUTH_STRING": "test:pw",
    "AWS_EC2_METADATA_DISABLED": "true",
}

# A shell starts background jobs with Ctrl-C ignored, and their children would inherit that. They inherit no handler.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The address of a real Prefect server, which flows in this process and the `wordvec` fixture report to."""
    from wordvec_flows import prefect_server

    with prefect_server(tmp_path_factory.mktemp("server"), ui_port=0) as address:
        # On a busy machine it may take longer to start than a request waits.
        httpx.get(f"{address}/api/health", timeout=200).raise_for_status()
        yield address


@pytest.fixture
def run(server, tmp_path):
    """`run(files, {"key": value})` writes the files to `in/`, refreshes `artifacts/` and returns the outcome."""
    from wordvec_flows import refresh
    from wordvec_tasks.settings.load import preset_values, settings_from

    def run(files=None, overrides=None, *, preset=None, only=None, by_hand=False):
        for name, text in ({"a.txt": files} if isinstance(files, str) else files or {}).items():
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_text(text, "utf-8")
        places = {"workspace": tmp_path / "artifacts", "ingest.sources": tmp_path / "in"}
        return refresh(settings_from(preset_values(preset), places, overrides or {}), only, by_hand)

    return run


@pytest.fixture
def build(run, tmp_path):
    """Like `run`, but returns the release."""
    from wordvec_tasks import open_release

    def build(files=None, overrides=None, **options):
        outcome = run(files, overrides, **options)
        return open_release((overrides or {}).get("workspace", tmp_path / "artifacts"), outcome.release)

    return build


@pytest.fixture
def wordvec(tmp_path):
    """`wordvec("run", "in")` runs the command in `tmp_path`. Without `server=ADDRESS` it starts a server of its own."""

    from watching import WORDVEC

    def wordvec(*args, server=None, env=None):
        environment = os.environ | ({"PREFECT_API_URL": f"{server}/api"} if server else {}) | (env or {})
        command = [WORDVEC, *map(str, args)]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=240)

    return wordvec


@pytest.fixture(autouse=True)
def no_wait_for_writers(monkeypatch):
    monkeypatch.setattr("wordvec_tasks.stages.ingest.snapshot.QUIET_SECONDS", 0)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("wordvec_tasks.stages.base.prefect_task.BACKOFF_SECONDS", [0.01])


@pytest.fixture
def small_shards(monkeypatch):
    """A shard of about 4 kB, in flows that run in this process."""
    monkeypatch.setattr("wordvec_tasks.stages.ingest.parts.PART_BYTES", 4096)
    monkeypatch.setattr("wordvec_tasks.stages.ingest.sources.GROUP_BYTES", 8192)


@pytest.fixture
def served_folder(tmp_path):
    """The host and port of a web server for `served/`."""
    (tmp_path / "served").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http:
        Thread(target=http.serve_forever, args=[0.02]).start()
        yield f"127.0.0.1:{http.server_port}"
        http.shutdown()
