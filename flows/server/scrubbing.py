"""Removing what old runs left with Prefect: tables, logs and errors may all quote the corpus.

Prefect's API cannot delete logs or events, nor clear the database's free pages. So this opens the database of the
workspace's own server itself, which is safe while that server runs.
"""

import base64
import os
import re
import sqlite3
import time
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.store.files import remove

from .local import DATABASE, LOG_FILE

WIPED = "`wordvec gc` removed this run's details, since they may quote deleted text."

_PATIENCE_SECONDS = 30
_ENDED = "('COMPLETED', 'FAILED', 'CRASHED', 'CANCELLED')"
_OF_OTHER_RUNS = "WHERE flow_run_id IS NULL OR flow_run_id NOT IN spared"
_STATEMENTS = (
    f"INSERT OR IGNORE INTO spared SELECT id FROM flow_run WHERE state_type NOT IN {_ENDED}",
    *(f"DELETE FROM {table} {_OF_OTHER_RUNS}" for table in ("log", "artifact", "artifact_collection", "task_run")),
    f"DELETE FROM flow_run_input {_OF_OTHER_RUNS}",
    "DELETE FROM task_run_state WHERE task_run_id NOT IN (SELECT id FROM task_run)",
    f"UPDATE flow_run_state SET message = :wiped, data = NULL, result_artifact_id = NULL {_OF_OTHER_RUNS}",
    # A run is named after its first source, and its parameters list them all.
    """UPDATE flow_run SET parameters = '{}', name = (SELECT name FROM flow WHERE flow.id = flow_id)
       WHERE id NOT IN spared""",
    """UPDATE flow_run SET parent_task_run_id = NULL WHERE parent_task_run_id NOT IN (SELECT id FROM task_run)""",
    """DELETE FROM events WHERE id NOT IN (
       SELECT event_id FROM event_resources WHERE resource_id IN (SELECT 'prefect.flow-run.' || id FROM spared))""",
    "DELETE FROM event_resources WHERE event_id NOT IN (SELECT id FROM events)",
    "UPDATE automation_bucket SET last_event = NULL",
    "DELETE FROM automation_event_follower",
    "DELETE FROM composite_trigger_child_firing",
)
# The start of a pickle whose outermost object is one of wordvec's errors.
_PICKLED_ERROR = re.compile(rb"\x80.\x95.{8}\x8c.wordvec_(?:flows|tasks)\.[\w.]+\x94\x8c.\w*Error\x94\x93", re.DOTALL)


def scrub_history(workspace: Workspace, spared: Collection[str]) -> list[str]:
    """Of each run that has ended, but the `spared` ones, keep only its times and states. Returns why it could not."""
    home = workspace.history
    for leftover in home.glob("damaged-*"):
        remove(leftover)
    with suppress(FileNotFoundError):
        os.truncate(home / LOG_FILE, 0)
    if not (home / DATABASE).exists():
        return []
    try:
        with closing(sqlite3.connect(home / DATABASE, timeout=_PATIENCE_SECONDS, isolation_level=None)) as database:
            _delete(database, spared)
            database.execute("VACUUM")
            _empty_the_write_ahead_log(database)
    except sqlite3.Error as error:
        return [
            f"The run history could not be cleaned ({error}). "
            f"Stop `serve` and `ui` and try again, or delete {home / DATABASE}* after that."
        ]
    return []


def _delete(database: sqlite3.Connection, spared: Collection[str]) -> None:
    database.execute("CREATE TEMPORARY TABLE spared (id PRIMARY KEY)")
    database.execute("BEGIN IMMEDIATE")
    database.executemany("INSERT OR IGNORE INTO spared VALUES (?)", [[id] for id in spared])
    for statement in _STATEMENTS:
        database.execute(statement, {"wiped": WIPED})
    database.execute("COMMIT")


def _empty_the_write_ahead_log(database: sqlite3.Connection) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    # It does not wait for a checkpoint that the server is making.
    while database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        if time.monotonic() > deadline:
            raise sqlite3.OperationalError("another program is reading it")
        time.sleep(0.1)


def remove_pickled_errors() -> None:
    """Version 0.1.0 had Prefect store the error of each held or failed run. Other files there are not ours."""
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser()
    for file in (home / "storage").glob("[0-9a-f]" * 32):
        with suppress(OSError, ValueError), file.open("rb") as content:
            # Three whole lines of base64. The pickle is never loaded.
            if _PICKLED_ERROR.match(base64.b64decode(content.read(3 * 77))):
                file.unlink()
