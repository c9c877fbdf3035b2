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
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from wordvec_tasks.core.user_cache import user_cache
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.store.files import replacing

from .local import ANNOUNCEMENT, DATABASE, LOGIN_VARIABLE

_DRAIN_POLL_SECONDS = 0.005
_GRACE_SECONDS = 1
_USED_BY_A_RUN = "/flows", "/flow_runs", "/admin", "/logs", "/artifacts", "/events"


def main(descriptor: int, with_ui: bool) -> None:
    # Importing makes millions of objects that live for ever; collecting among them is a fifth of the start-up.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    from .reports import report_route
    from .retrying import retrying

    _start_sooner(with_ui)
    app = create_app(ephemeral=not with_ui)
    # First, since the UI answers every path.
    workspace = Workspace(Path(os.environ["PREFECT_HOME"]).parent)
    app.router.routes.insert(0, report_route(workspace, os.environ[LOGIN_VARIABLE]))
    # A web page could otherwise point its own host name at loopback, and so get round CORS.
    # The last name is the one by which the server calls itself, when an automation acts.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost", "prefect-in-memory"])
    app.add_middleware(retrying)
    gc.freeze()
    gc.enable()

    async def serve() -> None:
        await _prepare_database(Path(os.environ["PREFECT_HOME"]))
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS, lifespan="off")
        async with app.router.lifespan_context(app):
            serving = asyncio.create_task(uvicorn.Server(config).serve([socket.socket(fileno=descriptor)]))
            await asyncio.wait([serving, asyncio.create_task(_end_of_input())], return_when=asyncio.FIRST_COMPLETED)
            # A parent that was killed leaves it, and the next command would turn to a server that is ending.
            (Path(os.environ["PREFECT_HOME"]) / ANNOUNCEMENT).unlink(missing_ok=True)
            await _events_consumed()
        # Everything is committed. Closing sockets and threads one by one would only keep the parent waiting.
        os._exit(0)

    asyncio.run(serve())


def _start_sooner(with_ui: bool) -> None:
    """A run that has nothing to build spends most of its time waiting for this process."""
    from prefect.logging import configuration
    from prefect.server.api import server
    from prefect.settings import Settings

    # FastAPI prepares each router when a request first passes it, so those that a run uses go first.
    routers = sorted(server.API_ROUTERS, key=lambda router: router.prefix not in _USED_BY_A_RUN)
    # The key walks through all of Prefect's settings, only to tell several apps in one process apart.
    changes: list[tuple[object, str, object]] = [(server, "API_ROUTERS", routers), (Settings, "hash_key", lambda _: "")]
    if not with_ui:
        # So does this. Without it, Python still writes warnings to the log.
        changes.append((configuration, "setup_logging", lambda *_, **__: None))
    for owner, name, value in changes:
        setattr(owner, name, value)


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
    from prefect.server.utilities.messaging.memory import Topic

    while any(not subscription._queue.empty() for subscription in Topic.by_name("events")._subscriptions):
        await asyncio.sleep(_DRAIN_POLL_SECONDS)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "ui")
