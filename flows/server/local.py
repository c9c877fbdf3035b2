"""Starting and stopping the workspace's own server. Nothing here imports Prefect, so that it starts first."""

import json
import logging
import os
import secrets
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from threading import Timer
from typing import BinaryIO

from wordvec_tasks.core.errors import WordvecError
from wordvec_tasks.release.locks import try_lock
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.store.files import write_private

log = logging.getLogger("wordvec")

LOG_FILE = "server.log"
ANNOUNCEMENT = "server.json"
SERVER_LOCK = "server.lock"
DATABASE = "prefect.db"
LOGIN_FILE = "password"
VACUUM_VARIABLE = "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED"
LOGIN_VARIABLE = "PREFECT_SERVER_API_AUTH_STRING"

_STOP_SECONDS = 60
_INTERRUPTED_STOP_SECONDS = 0.8
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Address:
    origin: str
    auth: str = field(repr=False)

    @property
    def api(self) -> str:
        return f"{self.origin}/api"


@contextmanager
def local_server(workspace: Workspace, ui_port: int | None = None) -> Iterator[Address]:
    """Yield at once: requests wait on the socket until the server is up.

    One server owns a history at a time. One with a UI stays up, so others use it; one for a single run is waited for.
    """
    workspace.create()
    announcement = workspace.history / ANNOUNCEMENT
    said = False
    while (ownership := try_lock(workspace.history / SERVER_LOCK)) is None:
        if address := announced(workspace):
            yield address
            return
        if not said:
            log.warning("Waiting for another run in %s to finish.", workspace.root)
            said = True
        time.sleep(_POLL_SECONDS)

    with ownership:
        announcement.unlink(missing_ok=True)
        server, address = _start(workspace.history, ui_port, ownership)
        patience: float = _STOP_SECONDS
        try:
            if ui_port is not None:
                write_private(announcement, json.dumps(asdict(address)).encode())
            yield address
        except KeyboardInterrupt:
            patience = _INTERRUPTED_STOP_SECONDS
            raise
        finally:
            announcement.unlink(missing_ok=True)
            _stop(server, patience)


def announced(workspace: Workspace) -> Address | None:
    """The address and login of the workspace's `serve` or `ui`. A killed one may have left them behind."""
    try:
        return Address(**json.loads((workspace.history / ANNOUNCEMENT).read_text()))
    except FileNotFoundError:
        return None


def how_to_log_in(workspace: Workspace) -> str:
    """It names the file and not the password, since the output of `serve` often goes to a log."""
    if os.environ.get(LOGIN_VARIABLE):
        return f"Log in with the value of {LOGIN_VARIABLE}."
    return f"Log in with the line that this prints: cat {shlex.quote(str(workspace.history / LOGIN_FILE))}"


def _login(home: Path) -> str:
    """`USER:PASSWORD`. The workspace's own is made on first use, by the process that owns the history."""
    if given := os.environ.get(LOGIN_VARIABLE):
        return given
    file = home / LOGIN_FILE
    if not (file.exists() and file.read_text().strip()):
        write_private(file, f"wordvec:{secrets.token_hex(16)}\n".encode())
    # A copy of the workspace, or `chmod -R`, may have opened it to others.
    file.chmod(0o600)
    return file.read_text().strip()


def _start(home: Path, ui_port: int | None, ownership: BinaryIO) -> tuple[subprocess.Popen[bytes], Address]:
    try:
        listener = socket.create_server(("127.0.0.1", ui_port or 0), backlog=512)
    except OSError as error:
        raise WordvecError(f"cannot listen on port {ui_port} ({error.strerror}); choose another with --port") from None
    (home / LOG_FILE).unlink(missing_ok=True)
    # Appended to, so that `gc` can empty it while the server runs.
    with listener, (home / LOG_FILE).open("ab") as output:
        # Nobody needs to type the password of a server without a UI.
        auth = f"run:{secrets.token_hex()}" if ui_port is None else _login(home)
        address = Address(f"http://127.0.0.1:{listener.getsockname()[1]}", auth)
        # -P keeps the current folder's modules from shadowing the server's.
        command = [sys.executable, "-P", "-m", f"{__package__}.process", str(listener.fileno())]
        server = subprocess.Popen(
            [*command, "api" if ui_port is None else "ui"],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=home,
            env=_environment(home, address, with_ui=ui_port is not None),
            pass_fds=[listener.fileno(), ownership.fileno()],
            # Ctrl-C must not reach it before it has recorded the run's end.
            start_new_session=True,
        )
    return server, address


def _stop(server: subprocess.Popen[bytes], patience: float) -> None:
    # With a time limit of its own, waiting would poll, and notice the end late.
    limit = Timer(patience, server.kill)
    limit.start()
    try:
        server.communicate()
    finally:
        limit.cancel()
        server.kill()
        server.wait()


def _environment(home: Path, address: Address, with_ui: bool) -> dict[str, str]:
    # Without a UI nobody watches, and each write takes CPU time from the stages.
    # But a run waits for what is left at its end, so the batches are smaller.
    flush_seconds, batch = ("1", "200") if with_ui else ("5", "64")
    tunable = {
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": batch,
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": flush_seconds,
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": batch,
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": flush_seconds,
        # Runs older than Prefect's retention period go, or a schedule would grow the history without bound.
        VACUUM_VARIABLE: "events,flow_runs",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    fixed = {
        "PREFECT_HOME": str(home),
        "PREFECT_PROFILES_PATH": str(home / "profiles.toml"),
        # Relative to the server's current folder, since a path with `?` or `%` in it would be misread as a URL.
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{DATABASE}",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        # Notifications need a server that stays up, and starting their services takes a third of a second.
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": str(with_ui),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(with_ui),
        # Only to see whether that is needed, it would import every Prefect plugin, and with them Dask.
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": str(with_ui),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address.origin,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        # In memory, a restart would leave a deployment's only slot taken for ever.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
        "DO_NOT_TRACK": "1",
        # These only spare work at start-up: wrapping a library's functions in type checks, and a search for plugins.
        "PY_KEY_VALUE_DISABLE_BEARTYPE": "true",
        "PYDANTIC_DISABLE_PLUGINS": "__all__",
        LOGIN_VARIABLE: address.auth,
    }
    return tunable | dict(os.environ) | fixed
