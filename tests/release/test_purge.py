"""Deleted text leaves no trace, and other users get neither the files nor the API."""

import base64
import http.client
import json
import multiprocessing
import os
import re
import shutil
import sqlite3
import stat
import tarfile
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import httpx
import naive
import numpy as np
import pyarrow.parquet as pq
import pytest
from watching import NO_CHECKS, built, eventually, started, whole_latest

from wordvec_flows.outcome import HeldBackError
from wordvec_flows.purge import purge
from wordvec_tasks import open_release
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.policies import Policies
from wordvec_tasks.workspace.promoting import promote

NAME = "quixwort"
TICKET = f"Write to zebulon.{NAME}@example.org and say hello.\n"
SONG = "You say goodbye and I say hello.\nHello, hello, I say.\nYou say yes and I say no.\n" * 3
NOBODY = 65534


def contents(file):
    """The file's bytes, and all that can be decoded from them."""
    yield os.fsencode(file.name)
    yield (raw := file.read_bytes())
    if raw.startswith(b"PAR1"):
        yield repr(pq.read_table(file).to_pydict()).encode()
    elif raw.startswith(b"PK"):
        with np.load(file) as arrays:
            yield from (arrays[name].tobytes().replace(b"\0", b"") for name in arrays)
    elif re.fullmatch(rb"[\w+/=\n]+", raw):
        with suppress(ValueError):
            yield base64.b64decode(raw)


def traces(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    found = (file for file in files if any(NAME.encode() in content.lower() for content in contents(file)))
    return sorted(file.relative_to(folder).as_posix() for file in found)


def unpack_old_project(folder):
    """Made by 0.1.0 with `init in --set publish.to=mirror`: a release, a held one and another, all with the ticket."""
    with tarfile.open(Path(__file__).with_name("format-1-mirrored.tar.xz")) as archive:
        archive.extractall(folder, filter="tar")
    for status in (folder / "artifacts/status").glob("????????????.json"):
        status.write_text(status.read_text().replace("/project", str(folder)))


@pytest.fixture
def own_homes(tmp_path, monkeypatch):
    """The download cache and Prefect's home lie in `tmp_path`, for this process and for commands."""
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect-home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.slow
@pytest.mark.parametrize("made_by", ["this version", "0.1.0"])
def test_one_run_and_gc_leave_no_trace_of_a_deleted_document(wordvec, tmp_path, own_homes, made_by):
    if made_by == "0.1.0":
        unpack_old_project(tmp_path)
        (theirs := tmp_path / "prefect-home/storage" / ("0" * 32)).write_bytes(base64.b64encode(b"\x80\x05N."))
        # That version's `gc` has removed the first release, which is still on the mirror.
        first = "609ec163d35e"
        shutil.rmtree(tmp_path / "artifacts/releases" / first)
        assert "Version 0.1.0 made release" in wordvec("gc").stdout
    else:
        (tmp_path / "in").mkdir()
        (tmp_path / "in/ticket.txt").write_text(TICKET)
        (tmp_path / "in/a.txt").write_text(SONG)
        exports = (
            "--set=publish.exports.word2vec=out/vectors.txt",
            "--set=publish.exports.synonyms-review=out/review.csv",
        )
        wordvec("init", "in", "--set=publish.to=mirror", "--set=publish.include=documents,tokens", *exports)
        assert wordvec("run").returncode == 0
        assert "vectors.txt" in traces(tmp_path / "out")
        (tmp_path / "in/a.txt").unlink()
        assert "held" in wordvec("run").stdout
        (tmp_path / "in/a.txt").write_text(SONG)
    assert NAME in "".join(open_release(tmp_path / "mirror").words)
    places = "artifacts/releases/", "artifacts/store/", "artifacts/status/", "artifacts/history/", "mirror/", "cache/"
    assert [place for place in places if not any(name.startswith(place) for name in traces(tmp_path))] == []

    (tmp_path / "in/ticket.txt").unlink()
    # The UI keeps the database open all the while.
    with started(tmp_path, "ui", "--port=0") as ui:
        address = ui.stdout.readline().split()[-1]
        assert (done := wordvec("run")).returncode == 0, done.stderr
        assert traces(tmp_path / "artifacts/latest/") == []
        assert "Add --mirror" in wordvec("gc", "--keep", "1").stdout
        assert "The purge is complete" in (done := wordvec("gc", "--keep", "1", "--mirror")).stdout, done
        assert traces(tmp_path) == []
        with httpx.Client(base_url=f"{address}/api", auth=("test", "pw"), trust_env=False) as api:
            runs = api.post("/flow_runs/filter", json={"sort": "START_TIME_ASC"}).json()
            assert [run["state_type"] for run in runs][:2] == ["COMPLETED", "FAILED"]
            assert {row["flow_run_id"] for row in api.post("/artifacts/filter").json()} == {runs[-1]["id"]}
    assert whole_latest(tmp_path / "artifacts") == open_release(tmp_path / "mirror").id
    assert wordvec("verify").returncode == 0
    stored = list(tmp_path.glob("prefect-home/storage/*"))
    assert stored == ([theirs] if made_by == "0.1.0" else [])


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "artifacts")


def why_incomplete(workspace, keep=1):
    return " ".join(purge(workspace, Policies.of(workspace), keep, mirror=True).incomplete)


def test_gc_says_what_keeps_an_older_release(run, workspace, own_homes):
    settings = {"vocabulary.extend": "latest", "vectors.dimensions": 2}
    old = run(SONG + TICKET, settings).release
    with pytest.raises(HeldBackError) as held:
        run("You say hello.", settings)
    assert f"because the newer {held.value.outcome.release} was held" in why_incomplete(workspace)
    assert "was held. Run again" in why_incomplete(workspace, keep=0)
    new = run(SONG, settings | NO_CHECKS).release
    assert "Use --keep 1" in why_incomplete(workspace, keep=None)
    reader = open_release(workspace.root, old)
    assert f"A reader has release {old} open" in why_incomplete(workspace)
    promote(workspace, reader.id)
    del reader
    assert f"because the newer {new} was rolled back" in why_incomplete(workspace)
    assert traces(workspace.root)
    promote(workspace, new)
    assert (why_incomplete(workspace), traces(workspace.root)) == ("", [])
    assert built(run(overrides=settings | NO_CHECKS)) == []


def test_gc_says_that_words_which_never_retire_are_still_there(run, workspace, own_homes):
    settings = {"vocabulary.extend": "latest", "vectors.dimensions": 2} | NO_CHECKS
    for text in SONG + TICKET, SONG:
        run(text, settings | {"vocabulary.retire": False})
    assert "vocabulary.retire=true" in why_incomplete(workspace)
    assert traces(workspace.root)
    run(SONG, settings)
    assert (why_incomplete(workspace), traces(workspace.root)) == ("", [])


def test_text_that_only_a_held_release_or_a_skipped_file_had_goes_too(run, workspace, tmp_path, own_homes):
    settings = {"vocabulary.extend": "latest", "vectors.dimensions": 2, "ingest.on_error": "skip"}
    first = run(SONG, settings).release
    with pytest.raises(HeldBackError):
        run({"a.txt": TICKET, f"{NAME}.json": "{broken"}, settings)
    (tmp_path / f"in/{NAME}.json").unlink()
    (workspace.store.scratch / "left-by-a-killed-run").write_text(TICKET)
    assert run(SONG, settings).release == first
    assert (why_incomplete(workspace), traces(workspace.root)) == ("", [])


def test_the_store_keeps_nothing_that_only_the_old_corpus_needed(build, workspace, small_shards, own_homes):
    """Ids are text too, though no search for a word finds them."""
    lines, settings = naive.zipf_text(0, 300, words=40).splitlines(True), {"vocabulary.extend": "latest"}
    old = build("".join([*lines[:100], TICKET, *lines[100:]]), settings).manifest
    before = {path.name for path in workspace.store.objects.iterdir()}
    new = build("".join(lines), settings).manifest
    assert len(new.parts("corpus")) > 2
    assert why_incomplete(workspace) == ""
    after = {path.name for path in workspace.store.objects.iterdir()}
    assert traces(workspace.root) == []
    assert not any(old.sources[0]["sha256"] in memo.read_text() for memo in workspace.store.memos.iterdir())
    shutil.rmtree(workspace.store.root)
    assert build(overrides=settings).id == new.id
    assert before & after <= {path.name for path in workspace.store.objects.iterdir()}


def test_a_mirror_gets_a_manifest_that_was_written_again(run, workspace, tmp_path, own_homes):
    settings = {"ingest.on_error": "skip", "publish.to": tmp_path / "mirror", "vectors.dimensions": 2}
    first = run({"a.txt": SONG, f"{NAME}.json": "{broken"}, settings).release
    assert traces(tmp_path / "mirror")
    (tmp_path / f"in/{NAME}.json").unlink()
    assert run(overrides=settings).release == first
    assert (why_incomplete(workspace), traces(tmp_path)) == ("", [])


def test_a_history_that_cannot_be_cleaned_is_reported(run, workspace, own_homes):
    run(SONG)
    with closing(sqlite3.connect(workspace.history / "prefect.db")) as database:
        database.execute("CREATE TABLE other (id)")
    assert "The run history could not be cleaned" in why_incomplete(workspace)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(("chosen", "expected"), [(None, 0o700), (0o755, 0o755), (0o2770, 0o2770)])
def test_a_new_workspace_is_private_unless_the_user_made_its_folder(workspace, chosen, expected):
    if chosen:
        workspace.root.mkdir()
        workspace.root.chmod(chosen)
    for _ in range(2):
        workspace.create()
    assert mode(workspace.root) == expected


@pytest.mark.parametrize(("chosen", "expected"), [(0o755, 0o700), (0o750, 0o750), (0o2755, 0o2755)])
def test_an_old_workspace_is_closed_once_unless_its_rights_were_chosen(workspace, tmp_path, chosen, expected):
    unpack_old_project(tmp_path)
    workspace.root.chmod(chosen)
    workspace.create()
    assert mode(workspace.root) == expected
    workspace.root.chmod(0o755)
    workspace.create()
    assert mode(workspace.root) == 0o755


def test_the_users_own_files_in_an_old_workspace_stay_open(workspace, tmp_path):
    unpack_old_project(tmp_path)
    (workspace.root / "notes.txt").touch()
    workspace.create()
    assert [mode(path) for path in (workspace.root, workspace.releases, workspace.history)] == [0o755, 0o700, 0o700]


def as_another_user(files, port, paths):
    """Which of the files the user `nobody` can read, and how the server answers that user."""

    def look(answers):
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        statuses = []
        for method, path in paths:
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request(method, path)
                statuses.append(connection.getresponse().status)
        answers.put(([file for file in files if os.access(file, os.R_OK)], statuses))

    "".encode("idna")  # That user may not be able to import the codec.
    context = multiprocessing.get_context("fork")
    (child := context.Process(target=look, args=[answers := context.SimpleQueue()])).start()
    eventually(lambda: not answers.empty() or child.exitcode)
    assert not child.exitcode
    found = answers.get()
    child.join()
    return found


@pytest.fixture
def public_folder():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become a second user")
@pytest.mark.parametrize("made_by", ["this version", "0.1.0"])
def test_a_second_user_gets_neither_the_files_nor_the_api(public_folder, monkeypatch, made_by):
    for name in "PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING":
        monkeypatch.delenv(name)
    monkeypatch.setattr("wordvec_tasks.release.downloads.user_cache", lambda: public_folder / "cache")
    if made_by == "0.1.0":
        unpack_old_project(public_folder)
    (corpus := public_folder / "in/ticket.txt").parent.mkdir(exist_ok=True)
    corpus.write_text(TICKET)
    with started(public_folder, "ui", "--port=0") as ui:
        address = ui.stdout.readline().split()[-1]
        assert "history/password" in ui.stdout.readline()
        with started(public_folder, "run", "in", "--set=publish.to=mirror", server=address) as run:
            assert run.wait(240) == 0, run.stderr.read()
        id = open_release(public_folder / "mirror").id
        assert open_release(public_folder / "mirror").words
        ours = [file for name in ("artifacts", "mirror", "cache") for file in (public_folder / name).rglob("*")]
        requests = [("POST", "/api/flow_runs/filter"), ("POST", "/api/deployments/"), ("GET", f"/reports/{id}")]
        port = int(address.rpartition(":")[2])
        assert as_another_user([corpus, *ours], port, requests) == ([corpus], [401, 401, 401])

        password = public_folder / "artifacts/history/password"
        assert mode(password) == 0o600
        login = tuple(password.read_text().strip().split(":"))
        with httpx.Client(base_url=address, auth=login, trust_env=False, timeout=60) as me:
            assert json.loads(me.post("/api/flow_runs/count").text) >= 1
            assert me.get(f"/reports/{id}").content == (public_folder / "artifacts/latest/report.html").read_bytes()
            assert me.get(f"/reports/{'0' * 12}").status_code == 404
