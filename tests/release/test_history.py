"""The promotion log and the stored policies."""

import json
import time

import naive
import pytest

from wordvec_flows.outcome import HeldBackError
from wordvec_tasks import analyze, open_release
from wordvec_tasks.core.errors import ReleaseError, SettingsError
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.garbage import collect_garbage
from wordvec_tasks.workspace.history import History, resolve
from wordvec_tasks.workspace.listing import list_releases
from wordvec_tasks.workspace.promoting import promote

TEXTS = [naive.zipf_text(seed, 30, words=30) for seed in range(4)]


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "artifacts")


def test_the_log_says_what_became_latest_and_by_whom(run, workspace):
    first, second, _ = (run(text).release for text in (TEXTS[0], TEXTS[1], TEXTS[1]))
    before = workspace.log.read_bytes()
    promote(workspace, first)
    entries = [json.loads(line) for line in workspace.log.read_text().splitlines()]
    assert [(entry["release"], entry["action"], entry["by"]) for entry in entries] == [
        (first, "published", "run"),
        (second, "published", "run"),
        (first, "rolled back", "person"),
    ]
    assert workspace.log.read_bytes().startswith(before)


def test_a_wrong_clock_changes_neither_previous_nor_gc(run, workspace, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("wordvec_tasks.workspace.history.time", type("Clock", (), {"time": lambda: time.time() + 1e8}))
        ids = [run(TEXTS[0]).release]
    ids += [run(text).release for text in TEXTS[1:3]]
    assert resolve(workspace, "previous") == ids[1]
    assert collect_garbage(workspace, keep=2).removed == ids[:1]


def test_a_held_run_that_rebuilds_an_older_release_leaves_it_the_rollback_target(run, workspace):
    small = run(TEXTS[0]).release
    run("".join(TEXTS))
    with pytest.raises(HeldBackError):
        run(TEXTS[0])
    assert resolve(workspace, "previous") == small


def test_a_cut_off_or_lost_log_is_completed_from_the_link(run, workspace):
    ids = [run(text).release for text in TEXTS[:2]]
    workspace.log.write_bytes(workspace.log.read_bytes()[:-20])
    ids.append(run(TEXTS[2]).release)
    assert History(workspace).accepted == ids


def test_promote_and_gc_follow_the_named_workspace_and_not_the_current_folder(run, wordvec, workspace, tmp_path):
    ids = [run(text, {"publish.to": tmp_path / "own", "publish.keep": 3}).release for text in TEXTS[:3]]
    (tmp_path / "wordvec.toml").write_text('workspace = "another"\n[publish]\nto = "foreign"\nkeep = 1\n')
    assert json.loads(wordvec("gc", "-w", "artifacts", "--json").stdout)["kept"] == ids
    assert wordvec("promote", "previous", "-w", "artifacts").returncode == 0
    assert open_release(tmp_path / "own").id == ids[1]
    assert not (tmp_path / "foreign").exists()


def test_a_release_forgets_a_skipped_source_that_was_deleted(build, workspace, tmp_path):
    first = build({"a.txt": TEXTS[0], "private-name.json": "{broken"}, {"ingest.on_error": "skip"}, only=["ingest"])
    (tmp_path / "in/private-name.json").unlink()
    assert build(overrides={"ingest.on_error": "skip"}, only=["ingest"]).id == first.id
    files = [*workspace.latest.glob("*.*"), *workspace.statuses.glob("*.*")]
    assert first.manifest.statistics["skipped"]
    assert [file.name for file in files if b"private-name" in file.read_bytes()] == []


def test_saved_analyses_are_listed_in_order_with_their_dates(workspace):
    ids = [analyze(text).save(workspace.root).id for text in TEXTS]
    assert [(row.id, bool(row.published)) for row in list_releases(workspace)] == [(id, True) for id in ids[::-1]]
    assert all(entry["figures"]["tokens"] for entry in History(workspace).entries)
    with pytest.raises(ReleaseError, match=r"no vectors; a release's files are .*vectors\.npz"):
        open_release(workspace.root).path("vectors")


def test_no_workspace_is_made_among_the_files_of_another(workspace):
    workspace.create()
    (workspace.releases / "0123456789ab").mkdir()
    workspace.point_latest_at("0123456789ab")
    for inside in "latest", "store/objects/trial":
        with pytest.raises(SettingsError, match="among the files of the workspace"):
            Workspace(workspace.root / inside).create()
    Workspace(workspace.root / "trial").create()
