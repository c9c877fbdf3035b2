"""The workspace's own Prefect server: `python -m wordvec_flows.server.process SOCKET (ui | api)`.

It serves on an inherited socket until its standard input closes, so it ends with its parent, however that ends.
"""

import asyncio
import gc
import os
import shutil
import socket
import sqlite3
import sys
import warnings
from contextlib import closing, nullcontext, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from wordvec_tasks.core.user_cache import user_cache
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.store.files import replacing

from .local import ANNOUNCEMENT, DATABASE, LOGIN_VARIABLE, VACUUM_VARIABLE
from .starting import quick_imports

if TYPE_CHECKING:
    from fastapi import FastAPI

_DRAIN_POLL_SECONDS = 0.005
_GRACE_SECONDS = 1
# After Ctrl-C a connection stays open, and the records must still be written before this process is killed.
_LAST_REQUEST_SECONDS = 0.2


def main(descriptor: int, with_ui: bool) -> None:
    with quick_imports():
        from starlette.middleware.trustedhost import TrustedHostMiddleware

        from .reports import report_route
        from .retrying import retrying

        app = _app_with_ui() if with_ui else _app_for_runs()
    # First, since the UI answers every path.
    workspace = Workspace(Path(os.environ["PREFECT_HOME"]).parent)
    app.router.routes.insert(0, report_route(workspace, os.environ[LOGIN_VARIABLE]))
    # A web page could otherwise point its own host name at loopback, and so get round CORS.
    # The last name is the one by which the server calls itself, when an automation acts.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost", "prefect-in-memory"])
    app.add_middleware(retrying)
    asyncio.run(_serve(app, socket.socket(fileno=descriptor), with_ui))


async def _serve(app: "FastAPI", listener: socket.socket, with_ui: bool) -> None:
    import uvicorn
    from prefect.server.services.base import RunInEphemeralServers

    home = Path(os.environ["PREFECT_HOME"])
    await _prepare_database(home)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS, lifespan="off")
    server = uvicorn.Server(config)
    async with app.router.lifespan_context(app):
        async with nullcontext() if with_ui else RunInEphemeralServers.running():
            serving = asyncio.create_task(server.serve([listener]))
            await asyncio.wait([serving, asyncio.create_task(_end_of_input())], return_when=asyncio.FIRST_COMPLETED)
            # A parent that was killed leaves it, and the next command would turn to a server that is ending.
            (home / ANNOUNCEMENT).unlink(missing_ok=True)
            # The last events may still be on their connection. A browser's connections stay open.
            if not with_ui and (requests := server.server_state.tasks):
                await asyncio.wait(requests, timeout=_LAST_REQUEST_SECONDS)
            await _events_consumed()
        # The services have written their last records. The queue of background jobs would sleep before it ends.
        if not with_ui:
            os._exit(0)
    # Closing sockets and threads one by one would only keep the parent waiting.
    os._exit(0)


def _app_with_ui() -> "FastAPI":
    from prefect.server.api.server import create_app

    return create_app()


def _app_for_runs() -> "FastAPI":
    """A run that has nothing to build spends most of its time waiting for this, so it prepares only what is used."""
    from pydantic import BaseModel

    if not _has_old_events():
        # Only a server with a UI acts on this one, and `false` would still mean the events.
        os.environ[VACUUM_VARIABLE] = "flow_runs"
    BaseModel.model_config["defer_build"] = True
    # FastAPI hides this warning about its own models only if they are built at once.
    warnings.filterwarnings("ignore", "The 'alias' attribute")
    from prefect.logging import configuration
    from prefect.settings import Settings

    from .routes import PostponedRoutes

    routes = PostponedRoutes()
    # Both walk through all of Prefect's settings. The key only tells several apps in one process apart,
    # and Python writes warnings to the log without any setup.
    Settings.hash_key = lambda self: ""  # type: ignore[method-assign]
    configuration.setup_logging = lambda incremental=None: {}
    from prefect.server.api import server

    # `_serve` runs these services, so that it can stop them first.
    vars(server)["RunInEphemeralServers"] = None
    app = server.create_app(ephemeral=True)
    api: FastAPI = app.api_app  # type: ignore[attr-defined]
    api.add_middleware(routes.middleware, api)
    return app


def _has_old_events() -> bool:
    """Prefect keeps events for a week. Its search for older ones is slow to start, so once a day is enough."""
    old = "SELECT 1 FROM events WHERE occurred < datetime('now', '-8 days') LIMIT 1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{DATABASE}?mode=rw", uri=True)) as connection:
        return connection.execute(old).fetchone() is not None
    return False


async def _prepare_database(home: Path) -> None:
    """Migrating a new database takes seconds, so it is done once per user and Prefect version, and then copied."""
    from prefect.server.database import provide_database_interface

    database, migrated = home / DATABASE, home / f"migrated-{version('prefect')}"
    _set_aside_if_damaged(database)
    if migrated.exists() and database.exists():
        return
    template, is_new = user_cache() / f"prefect-{version('prefect')}.db", not database.exists()
    if is_new and template.exists():
        with replacing(database) as draft:
            shutil.copyfile(template, draft)
    else:
        await provide_database_interface().create_db()
        gc.collect()  # A migration's forgotten cursor would keep the database locked.
        if is_new:
            with suppress(OSError), replacing(template) as draft, closing(sqlite3.connect(database)) as connection:
                connection.execute("VACUUM INTO ?", [str(draft)])
    for earlier in home.glob("migrated-*"):
        earlier.unlink()
    migrated.touch()


def _set_aside_if_damaged(database: Path) -> None:
    """A lost history must not stop the runs."""
    if not database.exists():
        return
    try:
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("SELECT 1 FROM flow_run LIMIT 1")
    except sqlite3.DatabaseError as error:
        # A database that is merely busy or out of room is not damaged.
        if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
            print(f"{database} is damaged ({error}), and is set aside.", flush=True)
            for file in database.parent.glob(f"{database.name}*"):
                file.replace(file.with_name(f"damaged-{file.name}"))


async def _end_of_input() -> None:
    reader = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    await reader.read()


async def _events_consumed() -> None:
    """Task runs are recorded from events. Shutting down writes those that were taken, but drops those still queued."""
    from prefect.server.database import provide_database_interface
    from prefect.server.orchestration import instrumentation_policies
    from prefect.server.utilities.messaging.memory import Topic

    # Newer versions of Prefect publish a flow run's change of state only after the commit.
    if drain := getattr(instrumentation_policies, "drain_pending_flow_run_state_events", None):
        await drain()
    # Older ones drop the batch that they are writing.
    is_writing = getattr((await provide_database_interface().engine()).pool, "checkedout", lambda: 0)
    while is_writing() or not all(reader._queue.empty() for reader in Topic.by_name("events")._subscriptions):
        await asyncio.sleep(_DRAIN_POLL_SECONDS)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "ui")
