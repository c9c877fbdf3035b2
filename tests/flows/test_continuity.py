"""Ids over a workspace's life."""

import shutil

import pytest
from watching import NO_CHECKS, built

from wordvec_flows import reproduce
from wordvec_flows.outcome import HeldBackError
from wordvec_tasks import open_release
from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.garbage import collect_garbage
from wordvec_tasks.workspace.promoting import promote

EXTEND = {"vocabulary.extend": "latest"}


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "artifacts")


@pytest.fixture
def words(build):
    return lambda *args, **options: build(*args, only=["vocabulary"], **options).words


def test_a_workspace_is_cold_until_it_continues_and_then_remembers(words):
    assert words("a a b") == ["UNK", "a", "b"]
    assert words("a b b") == ["UNK", "b", "a"]
    assert words("a a b c c c", EXTEND) == ["UNK", "b", "a", "c"]
    assert words("d d d d a b c") == ["UNK", "b", "a", "c", "d"]
    assert words("d d d d c b", {"vocabulary.extend": "none"}) == ["UNK", "d", "b", "c"]
    assert words("e e e e c b d") == ["UNK", "d", "b", "c", "e"]


def test_a_deployed_flow_continues_unasked(words, monkeypatch):
    words("a a b")
    monkeypatch.setattr("wordvec_flows.refresh_flow.deployment", type("Deployment", (), {"id": "some"}))
    assert words("a b b") == ["UNK", "a", "b"]


def test_a_word_that_left_is_not_spelled_and_gets_its_id_back(build, workspace):
    settings = EXTEND | {"publish.keep": 1}
    build("cat cat dog secret bird", settings)
    release = build("cat cat dog bird fish", settings)
    assert (release.words, release.counts.tolist()) == (["UNK", "cat", "bird", "dog", "", "fish"], [0, 2, 1, 1, 0, 1])
    assert "secret" not in release
    assert release.manifest.id_mapping["extends_previous"]
    assert reproduce({"workspace": workspace.root}, "latest").different == []
    assert b"secret" not in b"".join(file.read_bytes() for file in workspace.ledgers.iterdir())
    assert build("cat dog new secret", settings).words == ["UNK", "cat", "", "dog", "secret", "", "new"]


def test_a_full_vocabulary_takes_a_frequent_new_word(words):
    settings = EXTEND | {"vocabulary.size": 3}
    assert words("a a a b b c", settings) == ["UNK", "a", "b"]
    assert words("a a a b b c" + " new" * 9, settings) == ["UNK", "a", "", "new"]


def test_ids_of_a_rolled_back_or_held_release_go_to_no_other_word_even_after_gc(run, words, workspace):
    text = "a a a b b c "
    first = run(text, EXTEND, only=["vocabulary"]).release
    assert words(text + "spam") == ["UNK", "a", "b", "c", "spam"]
    promote(workspace, first)
    with pytest.raises(HeldBackError):
        words("junk")
    collect_garbage(workspace, keep=0)
    assert words(text + "ham", by_hand=True) == ["UNK", "a", "b", "c", "", "", "ham"]
    assert words(text + "ham junk spam") == ["UNK", "a", "b", "c", "spam", "junk", "ham"]


def test_a_rollback_past_a_fresh_start_returns_to_the_old_numbering(run, words, workspace):
    first = run("a a b", EXTEND, only=["vocabulary"]).release
    words("a a b c")
    words("x x y z", {"vocabulary.extend": "none"})
    words("x x y z w")
    promote(workspace, first)
    collect_garbage(workspace, keep=0)
    assert words("a a b d", by_hand=True) == ["UNK", "a", "b", "", "d"]


def test_an_unchanged_rerun_keeps_its_id_and_builds_nothing_and_a_lost_ledger_loses_no_id(run, workspace):
    run("a a b c", EXTEND | NO_CHECKS)
    second, again = run("a a b d d d"), run()
    assert (again.release, built(again)) == (second.release, [])
    shutil.rmtree(workspace.ledgers)
    shutil.rmtree(workspace.store.root)
    assert run().release == second.release
    run("a a b c d e")
    assert open_release(workspace.root).words == ["UNK", "a", "b", "c", "d", "e"]


def test_after_a_fresh_start_the_old_ledger_stays_out_even_when_it_fits_again(words):
    words("a a a b b apple", EXTEND)
    words("a a a b b apple pear")
    assert words("a a a b b zebra", {"vocabulary.extend": "none"})[3] == "zebra"
    words("a a a b b b")
    assert words("a a a b b apple zebra") == ["UNK", "a", "b", "zebra", "apple"]


def test_a_run_without_a_vocabulary_works_in_a_workspace_that_continues(run):
    run("a a b", EXTEND, only=["vocabulary"])
    assert "lacks stages" in run("a a b c", only=["preprocess"]).held


def test_a_feed_of_ever_new_nonsense_uses_up_only_so_many_ids(run, words, monkeypatch):
    monkeypatch.setattr("wordvec_tasks.workspace.publishing._MOST_HELD_IDS", 0)
    settings, text = EXTEND | {"vocabulary.size": 11}, "a b c " * 200
    words(text, settings)
    for night in range(5):
        with pytest.raises(ReleaseError, match="is held" if night < 2 else "is not kept"):
            words(" ".join(f"x{night}y{n}" for n in range(600)), settings)
    assert len(words(text + "d", settings)) == 4 + 2 * 10 + 1


def test_without_retiring_a_full_vocabulary_never_changes(words):
    settings = EXTEND | NO_CHECKS | {"vocabulary.size": 4, "vocabulary.retire": False}
    words("a a b", settings)
    assert words("c c c d d e b", settings) == ["UNK", "a", "b", "c"]
