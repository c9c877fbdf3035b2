"""Starting and stopping the workspace's own server. Nothing here imports Prefect, so that it starts first."""

import json
import logging
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO

from wordvec_tasks.core.errors import WordvecError
from wordvec_tasks.release.locks import try_lock
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.store.files import replacing

log = logging.getLogger("wordvec")

LOG_FILE = "server.log"
ANNOUNCEMENT = "server.json"

_STOP_SECONDS = 60
_INTERRUPTED_STOP_SECONDS = 0.8
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Address:
    origin: str
    auth: str | None = None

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
    while (ownership := try_lock(workspace.history / "server.lock")) is None:
        if address := _announced(announcement):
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
                with replacing(announcement) as draft:
                    draft.touch(0o600)
                    draft.write_text(json.dumps(asdict(address)))
            yield address
        except KeyboardInterrupt:
            patience = _INTERRUPTED_STOP_SECONDS
            raise
        finally:
            announcement.unlink(missing_ok=True)
            _stop(server, patience)


def _announced(announcement: Path) -> Address | None:
    try:
        return Address(**json.loads(announcement.read_text()))
    except FileNotFoundError:
        return None


def _start(home: Path, ui_port: int | None, ownership: BinaryIO) -> tuple[subprocess.Popen[bytes], Address]:
    try:
        listener = socket.create_server(("127.0.0.1", ui_port or 0), backlog=512)
    except OSError as error:
        raise WordvecError(f"cannot listen on port {ui_port} ({error.strerror}); choose another with --port") from None
    # Nobody needs to type the password of a server without a UI, so that one always has one.
    auth = os.environ.get("PREFECT_SERVER_API_AUTH_STRING") if ui_port is not None else f"run:{secrets.token_hex()}"
    with listener, (home / LOG_FILE).open("wb") as output:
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
    try:
        server.communicate(timeout=patience)
    except subprocess.TimeoutExpired:
        pass
    finally:
        server.kill()
        server.wait()


def _environment(home: Path, address: Address, with_ui: bool) -> dict[str, str]:
    tunable = {
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "200",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
        # Runs older than Prefect's retention period go, or a schedule would grow the history without bound.
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    fixed = {
        "PREFECT_HOME": str(home),
        "PREFECT_PROFILES_PATH": str(home / "profiles.toml"),
        # Relative to the server's current folder, since a path with `?` or `%` in it would be misread as a URL.
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": "sqlite+aiosqlite:///prefect.db",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        # Notifications need a server that stays up, and starting their services takes a third of a second.
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": str(with_ui),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(with_ui),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address.origin,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        # In memory, a restart would leave a deployment's only slot taken for ever.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
        "DO_NOT_TRACK": "1",
    }
    if address.auth:
        fixed["PREFECT_SERVER_API_AUTH_STRING"] = address.auth
    return tunable | dict(os.environ) | fixed
