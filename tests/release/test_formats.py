"""Workspaces that released versions wrote. They are never regenerated: a new format adds one."""

import tarfile
from pathlib import Path

import pytest
from watching import whole_latest

from wordvec_tasks import diff, open_release
from wordvec_tasks.release.upkeep import collect_garbage, promote
from wordvec_tasks.release.workspace import Workspace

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
    promote(space, space.resolve("previous"))
    assert len(collect_garbage(space, keep=0).removed) == 1
    assert build("hello again", {"vocabulary.extend": "latest"}).words == [*WORDS, "again"]
