import naive
import pytest
from prefect import tags
from watching import overwrite, whole_latest

from wordvec_flows.outcome import HeldBackError
from wordvec_tasks import open_release
from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.promoting import promote

TEXT = naive.zipf_text(0, 100, words=60)
TRUNCATED = TEXT[: len(TEXT) // 3]


@pytest.mark.parametrize(
    ("text", "check"),
    [
        (TRUNCATED, {}),
        (TEXT, {"vocabulary.size": 5, "checks.max_unk_rate": 0.2}),
        (naive.zipf_text(1, 100, words=60), {"checks.min_neighbor_overlap": 0.8}),
    ],
    ids=["max_token_drop", "max_unk_rate", "min_neighbor_overlap"],
)
def test_a_failed_check_holds_the_release_back_until_it_is_promoted(run, tmp_path, request, text, check):
    workspace, good = tmp_path / "artifacts", run(TEXT)
    for _ in "first try", "rerun":
        with pytest.raises(HeldBackError, match=request.node.callspec.id) as held:
            run(text, check)
        assert whole_latest(workspace) == good.release
    promote(Workspace(workspace), held.value.outcome.release)
    assert whole_latest(workspace) == held.value.outcome.release == run(overrides=check).release


def test_a_small_change_passes_every_check(run):
    run(TEXT)
    outcome = run(TEXT + "w1 w2", {"checks.max_unk_rate": 0, "checks.min_neighbor_overlap": 0.8})
    assert ([check.passed for check in outcome.checks], outcome.held) == ([True] * 3, None)


def test_other_sources_are_not_compared_but_another_spelling_is(run, tmp_path, monkeypatch):
    run(TEXT)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(HeldBackError):
        run(TRUNCATED, {"ingest.sources": "./in/"})
    assert run(overrides={"ingest.sources": "in/a.txt"}).held is None


def test_a_partial_release_does_not_replace_a_fuller_one(run, tmp_path):
    partial = run(TEXT, only=["vocabulary"])
    assert (list(partial.stages), partial.held) == (["ingest", "preprocess", "vocabulary"], None)
    with pytest.raises(ReleaseError, match="--only"):
        open_release(tmp_path / "artifacts").most_similar("w1")
    full = run()
    assert "vectors" in run(only=["skipgram"]).held
    assert whole_latest(tmp_path / "artifacts") == full.release


def test_a_scheduled_run_does_not_undo_a_rollback_and_one_by_hand_does(run, tmp_path):
    workspace, good, bad = tmp_path / "artifacts", run(TEXT), run(TEXT + "spam spam")
    promote(Workspace(workspace), good.release)
    for _ in range(2):
        with tags("auto-scheduled"):
            assert "rolled back" in run().held
    assert whole_latest(workspace) == good.release
    run()
    assert whole_latest(workspace) == bad.release


def test_a_damaged_release_is_not_promoted(run, tmp_path):
    workspace, old, new = tmp_path / "artifacts", run(TEXT), run(TEXT + "more")
    overwrite(workspace / "releases" / old.release / "vocabulary.parquet", b"")
    with pytest.raises(ReleaseError, match=r"vocabulary\.parquet is damaged"):
        promote(Workspace(workspace), old.release)
    assert whole_latest(workspace) == new.release


def test_a_damaged_latest_fails_the_check_that_needs_it_and_blocks_nothing_else(run, tmp_path):
    run(TEXT)
    overwrite(tmp_path / "artifacts/latest/neighbors.parquet", b"x")
    with pytest.raises(HeldBackError, match="min_neighbor_overlap"):
        run(TEXT + "w1 w2", {"checks.min_neighbor_overlap": 0.1})
    assert run().release == whole_latest(tmp_path / "artifacts")


@pytest.mark.parametrize("lost", ["latest", "latest/manifest.json", "latest/vocabulary.parquet"])
def test_damage_to_latest_turns_off_neither_the_checks_nor_the_stable_ids(run, build, tmp_path, lost):
    extend, path = {"vocabulary.extend": "latest"}, tmp_path / "artifacts" / lost
    words = build(TEXT, extend).words
    path.unlink() if lost == "latest" else overwrite(path, b"x")
    with pytest.raises(HeldBackError, match="max_token_drop"):
        run(TRUNCATED, extend)
    assert build("new " * 999 + TEXT, extend).words == [*words, "new"]


def test_nothing_passes_unchecked_when_latest_is_beyond_mending(run, tmp_path):
    run(TEXT)
    for manifest in tmp_path.glob("artifacts/**/*manifest.json"):
        overwrite(manifest, b"x")
    with pytest.raises(HeldBackError, match="damaged"):
        run(TRUNCATED)
