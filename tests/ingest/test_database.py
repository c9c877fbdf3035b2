import asyncio
import os
import random
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
import traceback
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest

from wordvec_tasks.core.errors import DataError, SettingsError, TransientError, WordvecError
from wordvec_tasks.stages.ingest import database, drivers
from wordvec_tasks.stages.ingest.documents import read_documents
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.task import preview

PASSWORD, ESCAPED = "hunter2/@x", "hunter2%2F%40x"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="module")
def postgres():
    """The URL of a real server, and a function that runs SQL on it."""
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    programs, port = Path(initdb).resolve().parent, free_port()
    url = f"postgresql://ann:{ESCAPED}@127.0.0.1:{port}/postgres"

    def psql(sql):
        return subprocess.run([programs / "psql", url, "-tAc", sql], capture_output=True, text=True, timeout=60)

    # PostgreSQL refuses to run as root, and pytest's folders are closed to other users.
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, **owner)
        Path(folder, "password").write_text(PASSWORD)
        quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **owner}
        options = ["-U", "ann", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run([initdb, "-D", "data", *options], check=True, **quiet)
        command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with subprocess.Popen(command, **quiet) as server:
            try:
                while psql("SELECT 1").returncode:
                    assert server.poll() is None
                    time.sleep(0.1)
                yield url, psql
            finally:
                server.terminate()


class Database:
    def __init__(self, url, run):
        self.url, self.run = url, run
        run("DROP TABLE IF EXISTS reviews")
        run("CREATE TABLE reviews (id integer, body text)")

    def add(self, rows):
        self.run("INSERT INTO reviews VALUES " + ", ".join(f"({id}, '{body}')" for id, body in rows))


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path):
    if request.param == "postgresql":
        url, psql = request.getfixturevalue("postgres")
        return Database(url, lambda sql: psql(sql).check_returncode())

    def run(sql):
        with closing(sqlite3.connect(tmp_path / "my reviews.db", isolation_level=None)) as connection:
            connection.execute(sql)

    return Database(f"sqlite:///{tmp_path}/my reviews.db", run)


def texts(url, query, **settings):
    return read_documents(url, IngestSettings(query=query, **settings))["text"].to_pylist()


def test_rows_are_documents_in_the_order_of_their_ids(stage, db):
    db.add([(10, 'a "quoted"\nline: 100%'), (9, "好 day"), (11, "好 day")])
    db.run("INSERT INTO reviews VALUES (12, NULL)")
    query = "SELECT body, id FROM reviews WHERE body IS NULL OR body NOT LIKE ':x%';"
    [artifact] = stage.run(db.url, query=query, encoding="gbk")
    assert stage.texts(artifact) == texts(db.url, query) == ["好 day", 'a "quoted"\nline: 100%', "好 day"]
    assert artifact.stats["dropped"] == {"empty": 1}
    [group] = stage.plan(db.url, query=query).groups
    assert preview(stage.runtime, group, stage.settings)[0].text_field == "body"
    assert texts(db.url, "SELECT id, body, 'x y' AS body FROM reviews WHERE id = 9", text_field="body") == ["好 day"]
    assert texts(db.url, "SELECT body FROM reviews WHERE id = 0") == []
    stored = b"".join(path.read_bytes() for path in stage.workspace.rglob("*") if path.is_file())
    assert b"hunter2" not in stored + repr((group.sources, stage.settings)).encode()


@pytest.mark.parametrize(("columns", "most_rebuilt"), [("id, body", 2), ("body", 8)])
def test_only_changed_rows_rebuild_parts(small_parts, stage, new_stage, db, monkeypatch, columns, most_rebuilt):
    draw = random.Random(0)
    rows = [(id, f"review {draw.random()} of some length") for id in range(2503)]
    db.add(rows[:2500])
    query = f"SELECT {columns} FROM reviews ORDER BY random()"
    [first] = stage.run(db.url, query=query)
    assert sorted(stage.texts(first)) == sorted(body for _, body in rows[:2500])
    monkeypatch.setattr(database, "SORTED_AT_ONCE_BYTES", 5000)
    monkeypatch.setattr(database, "MERGED_AT_ONCE", 3)
    [again] = stage.run(db.url, query=query)
    assert (again.built, again.files, again.stats) == (0, first.files, first.stats)
    db.add(rows[2500:])
    [warm], [cold] = stage.run(db.url, query=query), new_stage().run(db.url, query=query)
    assert 1 <= warm.built <= most_rebuilt < 25 < len(warm.files)
    assert (warm.files, warm.stats) == (cold.files, cold.stats)


def test_another_query_rebuilds_only_if_it_gives_other_rows(stage, db):
    db.add([(1, "one two"), (2, "three four")])
    first, same, other = (stage.run(db.url, query=f"SELECT body FROM reviews WHERE id < {n}")[0] for n in (3, 9, 2))
    assert (same.built, same.files, stage.texts(other)) == (0, first.files, ["one two"])


def test_blank_rows_do_not_hide_the_text_column(db):
    db.add([(id, "" if id < 300 else "the otter swims in the cold river every single morning") for id in range(600)])
    assert set(texts(db.url, "SELECT body, 'Ann Lee' AS author FROM reviews")) == {
        "the otter swims in the cold river every single morning"
    }


def test_a_deleted_row_leaves_the_copy(stage, db):
    db.add([(1, "kept words"), (2, "secret words")])
    stage.run(db.url, query="SELECT body FROM reviews")
    db.run("DELETE FROM reviews WHERE id = 2")
    assert stage.texts(stage.run(db.url, query="SELECT body FROM reviews")[0]) == ["kept words"]
    [copy] = stage.runtime.store.downloads.iterdir()
    assert b"secret" not in copy.read_bytes()


def test_a_query_cannot_write(db, tmp_path):
    db.add([(1, "one two")])
    for query in (
        "DELETE FROM reviews",
        "DELETE FROM reviews RETURNING body",
        "WITH gone AS (DELETE FROM reviews RETURNING body) SELECT body FROM gone",
        "COMMIT; DELETE FROM reviews; COMMIT; SELECT 1",
        "DROP TABLE reviews",
        f"VACUUM INTO '{tmp_path}/copy.db'",
        f"ATTACH '{tmp_path}/copy.db' AS other",
    ):
        with pytest.raises((DataError, SettingsError), match=r"ingest\.query must be one SELECT"):
            texts(db.url, query)
    assert texts(db.url, "SELECT body FROM reviews") == ["one two"]
    assert not (tmp_path / "copy.db").exists()


def test_memory_does_not_grow_with_the_table(db, monkeypatch, tmp_path):
    db.add([(1, "some words " * 1000)])
    monkeypatch.setattr(database, "SORTED_AT_ONCE_BYTES", 1 << 20)
    monkeypatch.setattr(drivers, "_FETCHED_BYTES", 1 << 19)
    query = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4000) SELECT i, body FROM n, reviews"
    )
    texts(db.url, "SELECT body FROM reviews")
    with (tmp_path / "rows").open("wb") as file:
        tracemalloc.start()
        database.write_rows(database.database_source(db.url, query), IngestSettings(), file, tmp_path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert file.tell() > 44e6 > 6e6 > peak


def test_text_stored_as_bytes(stage, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as connection:
        connection.execute("CREATE TABLE t (body)")
        connection.execute("INSERT INTO t VALUES (?), (CAST(? AS TEXT))", (b"one two", "你好".encode("gbk")))
    url, query = f"sqlite:///{tmp_path}/a.db", "SELECT body FROM t"
    with pytest.raises(DataError, match=r"'body' holds bytes.*ingest\.encoding"):
        texts(url, query)
    assert texts(url, query, encoding="gbk") == ["one two", "你好"]
    [artifact] = stage.run(url, query=query, on_error="skip")
    assert (stage.texts(artifact), artifact.stats["dropped"]) == (["one two"], {"bad_record": 1})


def test_wrong_settings_are_named(stage, save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("a.txt", "not a database, but long enough to be taken for the start of one " * 3)
    for source, query, message in [
        ("sqlite:///a.db", None, r"in ingest\.query"),
        ("a.txt", "SELECT 1", "no source is a database"),
        ("sqlite:///a.db", "SELECT 1", r"no file a\.db"),
        ("sqlite:///a.txt", "SELECT * FROM t", "not a database"),
        ("mysql://ann:hunter2@127.0.0.1/shop", "SELECT 1", "only SQLite and PostgreSQL"),
    ]:
        with pytest.raises(WordvecError, match=message):
            stage.run(source, query=query)
    assert not (tmp_path / "a.db").exists()
    assert drivers.sqlite_path(drivers.anchored_url("sqlite:///a.db", Path("/x/50%?"))) == Path("/x/50%?/a.db")


def test_the_types_and_addresses_of_postgresql(postgres, monkeypatch):
    url, _ = postgres
    query = """SELECT gen_random_uuid() AS id, localtime(0)::timetz AS at, 1.5 AS price, 'one two'::bytea AS raw,
               '{"post": {"body": "three four"}}'::jsonb AS data, ARRAY['five', 'six'] AS words"""
    for field, text in {"raw": "one two", "data.post.body": "three four", "words": "five six"}.items():
        assert texts(url.replace("postgresql", "postgresql+psycopg"), query, text_field=field) == [text]
    monkeypatch.setenv("PGPASSWORD", PASSWORD)

    async def as_in_a_notebook():
        return texts(url.replace(f":{ESCAPED}", "") + "?sslmode=disable&connect_timeout=5", "SELECT 'one two'")

    assert asyncio.run(as_in_a_notebook()) == ["one two"]


def test_errors_of_postgresql_are_sorted_and_hold_no_secret(postgres):
    url, _ = postgres
    ends_itself = (
        "SELECT CASE WHEN i = 500 THEN pg_terminate_backend(pg_backend_pid()) END FROM generate_series(1, 999) i"
    )
    for address, query, kind, message in [
        (url.replace("%40x", "%40y"), "SELECT 1", DataError, "authentication failed"),
        (url.replace(ESCAPED, PASSWORD), "SELECT 1", SettingsError, "%2F"),
        (url, "SELECT body FROM absent", DataError, '"absent" does not exist'),
        (url, ends_itself, TransientError, "connection"),
        (f"postgres://ann:hunter2@127.0.0.1:{free_port()}/a", "SELECT 1", TransientError, "127.0.0.1"),
    ]:
        with pytest.raises(kind, match=message) as caught:
            texts(address, query)
        assert "hunter2" not in "".join(traceback.format_exception(caught.value, limit=0))
