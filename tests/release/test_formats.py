"""Workspaces that released versions wrote. They are never regenerated: a new format adds one."""

import json
import tarfile
from pathlib import Path
from typing import Annotated

import pyarrow as pa
import pytest
from watching import NO_CHECKS, whole_latest

from wordvec_tasks import Settings, build_vocabulary, diff, open_release
from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.section import Formerly, Section
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.settings.load import all_fields, dotted
from wordvec_tasks.workspace.garbage import collect_garbage
from wordvec_tasks.workspace.history import History, resolve
from wordvec_tasks.workspace.policies import Policies
from wordvec_tasks.workspace.promoting import promote

WORDS = ["UNK", "say", "you", "goodbye", "i", "hello", "我们", "喜欢", "音乐"]


@pytest.fixture
def workspace(tmp_path):
    """Two releases with `and` as a stop word; the second adds a line to the first's vocabulary."""
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "artifacts"


def test_format_1_opens_verifies_and_answers(workspace):
    new, old = open_release(workspace), open_release(workspace, "previous")
    assert whole_latest(workspace) == new.id
    assert (old.words, new.words) == (WORDS, [*WORDS, "他们"])
    assert new.encode("You AND 他们").tolist() == [2, 9]
    assert old.cooccurrence[[1]].toarray().tolist() == [[0, 2, 2, 2, 2, 2, 0, 0, 0]]
    assert old.most_similar("我们", 2) == old.most_similar("我们", 50)[:2]
    assert new.most_similar("我们", 1) == [("他们", 1)]
    assert sum(len(batch) for batch, _ in old.batches()) == 18
    assert diff(old, new).words.ids_stable


def test_format_1_can_be_rolled_back_collected_and_extended(workspace, build):
    space = Workspace(workspace)
    promote(space, resolve(space, "previous"))
    assert len(collect_garbage(space, keep=0).removed) == 1
    words = build("hello again", NO_CHECKS | {"vocabulary.extend": "latest"}).words
    assert words == [*(word if word in ("UNK", "hello") else "" for word in WORDS), "again"]


@pytest.fixture
def rolled_back(tmp_path):
    """Made with the settings that `init` wrote: two releases, and a rollback to the first."""
    with tarfile.open(Path(__file__).with_name("format-1-rolled-back.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return Workspace(tmp_path / "artifacts")


def test_a_rolled_back_workspace_of_format_1_lives_on(rolled_back, build, wordvec, tmp_path):
    states = {row["state"]: row["id"] for row in json.loads(wordvec("releases", "--json").stdout)}
    assert list(states) == ["rolled back", "latest"]
    assert wordvec("verify").returncode == 0
    first = open_release(rolled_back.root)
    answers = [(row["word"], row["score"]) for row in json.loads((tmp_path / "similar.json").read_text())]
    assert first.most_similar("say") == first.most_similar("say", 50) == answers
    assert Policies.of(rolled_back).keep == 10

    assert wordvec("promote", "latest").returncode == 0
    text = "You say goodbye and I say hello.\n我们喜欢音乐。\nHello, world.\n"
    # It continues unasked, and the four ids of the release that was rolled back go to no other word.
    assert build(text).words == [*first.words, "", "", "", "", "world"]
    assert wordvec("promote", "previous").returncode == 0
    assert whole_latest(rolled_back.root) == first.id


def test_a_setting_that_an_old_manifest_lacks_means_the_old_behaviour(workspace):
    recorded = dict(dotted(open_release(workspace).manifest.settings))
    added = [key for key in dict(dotted(Settings().shaping())) if key not in recorded]
    assert [key for key in added if Formerly not in map(type, all_fields()[key].metadata)] == []

    class Later(Section):
        kept: int = 1
        added: Annotated[int, Formerly(0)] = 3

    assert (Later().added, Later.recorded({"kept": 2}).added, Later.recorded({"added": 5}).added) == (3, 0, 5)


def test_a_release_that_was_rolled_back_does_not_become_the_next_rollbacks_target(rolled_back):
    status = rolled_back.status_file(rolled_back.latest_id())
    status.write_text(json.dumps(json.loads(status.read_text()) | {"published": 4e9}))
    with pytest.raises(ReleaseError, match="no release was published before"):
        resolve(rolled_back, "previous")


def test_a_release_of_format_1_keeps_its_word_list_when_it_is_rebuilt(workspace):
    old = open_release(workspace)
    table = build_vocabulary(pa.table({"word": ["hello", "odd"], "count": [2, 1]}), old.settings.vocabulary, old.words)
    assert table["word"].to_pylist() == [*old.words, "odd"]


def test_format_2_opens_verifies_answers_and_continues(build, tmp_path):
    """Three releases. `gone` was retired in the second, and the third, which added `spam`, was rolled back."""
    with tarfile.open(Path(__file__).with_name("format-2.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    release, answers = open_release(tmp_path / "artifacts"), json.loads((tmp_path / "answers.json").read_text())
    assert whole_latest(tmp_path / "artifacts") == release.id
    assert release.most_similar("banes", 3) == list(map(tuple, answers["similar"]))
    assert release.vector("banelys", guess=True).tolist() == pytest.approx(answers["guess"], abs=1e-6)
    assert History(Workspace(tmp_path / "artifacts")).on_hold
    retired = open_release(tmp_path / "artifacts", "previous").id_of("gone")
    assert release.words[retired] == ""

    words = build({"b.txt": "gone spam ham\n"}, by_hand=True).words
    assert words[retired] == "gone"
    assert words[len(release.words) :] == ["spam", "ham"]
