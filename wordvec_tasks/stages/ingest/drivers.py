"""Running one query on SQLite or PostgreSQL, read-only, with its rows streamed."""

import asyncio
import re
import sqlite3
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import orjson

from wordvec_tasks.core.errors import DataError, SettingsError, TransientError, WordvecError
from wordvec_tasks.core.urls import redact

Rows = Generator[Sequence[object], None, None]
"""The names of the columns, and then each row."""

WAIT_SECONDS = 30

_DATABASE = re.compile(r"(sqlite|postgres(?:ql)?|mysql|mariadb|mssql|oracle|duckdb)(?:\+\w+)?://", re.IGNORECASE)
_FETCHED_BYTES = 4 << 20
_FETCHED_ROWS = 2000
# Classes of SQLSTATE: a lost connection, a conflict, a lack of resources, a lock, and a server that stops or starts.
_PASSING_STATES = ("08", "40", "53", "55P03", "57P01", "57P02", "57P03")
_ONLY_READS = "ingest.query must be one SELECT, which only reads"


def is_database(location: str) -> bool:
    return _DATABASE.match(location) is not None


def sqlite_path(url: str) -> Path | None:
    """As in SQLAlchemy, `sqlite:///a.db` is relative and `sqlite:////data/a.db` is absolute."""
    if not (is_database(url) and url.lower().startswith("sqlite")):
        return None
    return Path(unquote(url.partition("://")[2].partition("?")[0].removeprefix("/"))).expanduser()


def anchored_url(url: str, folder: Path) -> str:
    """The same URL, with the relative path of an SQLite file taken from `folder`."""
    path = sqlite_path(url)
    return f"sqlite:///{quote(str(folder / path))}" if path else url


def select(url: str, query: str) -> Rows:
    if path := sqlite_path(url):
        return _sqlite(path, query, redact(url))
    if url.lower().startswith("postgres"):
        return _postgresql(url, query)
    raise SettingsError(f"Cannot read {redact(url)}: only SQLite and PostgreSQL can be read. Export the rows as CSV.")


def _sqlite(path: Path, query: str, shown: str) -> Rows:
    if not path.is_file():
        raise DataError(f"There is no file {path}. Write sqlite:///relative/path.db or sqlite:////absolute/path.db.")
    try:
        with closing(
            sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", timeout=WAIT_SECONDS, uri=True)
        ) as connection:
            # Even a read-only connection could write to other files, through ATTACH or VACUUM INTO.
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            connection.execute("PRAGMA query_only = ON")
            connection.text_factory = _text_or_bytes
            cursor = connection.execute(query)
            if not cursor.description:
                raise SettingsError(f"{shown}: {_ONLY_READS}.")
            yield [column[0] for column in cursor.description]
            yield from cursor
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR")):
            raise TransientError(f"Cannot read {shown} ({error}).") from None
        is_file = code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_CANTOPEN", "SQLITE_READONLY_"))
        advice = "Check the file and the rights to its folder" if is_file else f"Check the query: {_ONLY_READS}"
        raise DataError(f"Cannot read {shown} ({error}). {advice}.") from None


def _text_or_bytes(value: bytes) -> str | bytes:
    """SQLite stores whatever it is given as text."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value


def _postgresql(url: str, query: str) -> Rows:
    import asyncpg  # Slow to import, and most corpora are files.

    address = _DATABASE.sub("postgresql://", url, count=1)
    # asyncpg would take these options of libpq for settings of the server.
    address = re.sub(r"(?<=[?&])(?:connect_timeout|channel_binding=prefer|keepalives\w*)[^&]*&?", "", address).rstrip(
        "&?"
    )
    with asyncio.Runner() as loop:
        try:
            # With no cache of prepared statements, a pooler such as PgBouncer may stand in between.
            connection = loop.run(asyncpg.connect(address, timeout=WAIT_SECONDS, statement_cache_size=0))
        except ValueError:
            raise SettingsError(
                f"{redact(url)} is not a valid address. Write postgresql://USER:PASSWORD@HOST:PORT/NAME, with "
                "characters such as / and @ in the password written as %2F and %40."
            ) from None
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
            raise _sorted(error, url, "Check the address and credentials") from None
        try:
            yield from _fetch(loop, connection, query, redact(url))
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise _sorted(error, url, f"Check the query: {_ONLY_READS}") from None
        finally:
            # The transaction is never committed.
            loop.run(_close(connection))


def _fetch(loop: asyncio.Runner, connection: Any, query: str, shown: str) -> Iterator[Sequence[object]]:
    for name in ("json", "jsonb"):
        loop.run(connection.set_type_codec(name, schema="pg_catalog", encoder=str, decoder=orjson.loads))
    loop.run(connection.transaction(readonly=True).start())
    # The server prepares only a single statement, so the query cannot end the transaction and go on.
    statement = loop.run(connection.prepare(query))
    if not statement.get_attributes():
        raise SettingsError(f"{shown}: {_ONLY_READS}.")
    yield [column.name for column in statement.get_attributes()]
    cursor, count = loop.run(_open_cursor(statement)), 8
    while rows := loop.run(cursor.fetch(count)):
        yield from rows
        size = sum(len(value if isinstance(value, str | bytes) else str(value)) for row in rows for value in row)
        count = max(1, min(2 * count, _FETCHED_ROWS, _FETCHED_BYTES * len(rows) // (size + 1)))


async def _open_cursor(statement: Any) -> Any:
    return await statement.cursor()


async def _close(connection: Any) -> None:
    connection.terminate()


def _sorted(error: Exception, url: str, advice: str) -> WordvecError:
    from wordvec_tasks.core.connections import without_secrets  # Its libraries are slow to import.

    failed = f"Cannot read {redact(url)} ({without_secrets(str(error), url).strip() or type(error).__name__})."
    state = getattr(error, "sqlstate", None)
    if state.startswith(_PASSING_STATES) if state else isinstance(error, OSError) or "closed" in str(error):
        return TransientError(failed)
    return DataError(f"{failed} {advice}.")
