import json
import os
import re

import pytest

from wordvec_tasks.core.errors import ReleaseError, SettingsError
from wordvec_tasks.export import vectors
from wordvec_tasks.export.formats import FORMATS
from wordvec_tasks.export.writing import writing


@pytest.mark.parametrize("inside", ["latest/vectors.npz", "releases/x", "store/objects/x", "exports/../status/x"])
def test_the_workspace_is_left_alone(release, workspace, tmp_path, inside):
    (tmp_path / "link").symlink_to(workspace)
    for root in workspace, tmp_path / "link":
        with pytest.raises(SettingsError, match="among the files of the workspace"):
            release.export("glove", root / inside)


def test_beside_the_releases_is_allowed(release, workspace):
    assert release.export("glove", workspace / "exports" / "glove.txt")[0].stat().st_size


def test_paths_of_the_wrong_kind(release, tmp_path):
    (tmp_path / "file").write_text("mine")
    os.mkfifo(tmp_path / "pipe")
    cases = [("glove", ".", "is a folder"), ("projector", "file", "is a file"), ("glove", "pipe", "no regular file")]
    for format, name, message in [*cases, ("glove", "v.txt.gz", "not be compressed")]:
        with pytest.raises(SettingsError, match=message):
            release.export(format, tmp_path / name)
    assert (tmp_path / "file").read_text() == "mine"


def test_a_failure_leaves_the_old_files(release, tmp_path, monkeypatch):
    def fail(*args):
        raise OSError("disk full")

    (tmp_path / "vectors.tsv").write_text("old")
    monkeypatch.setattr(vectors, "labels", fail)
    with pytest.raises(OSError, match="disk full"):
        release.export("projector", tmp_path)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"vectors.tsv": "old"}


def test_a_missing_stage(build, tmp_path):
    partial = build("a b c", only=["vocabulary"])
    for format in FORMATS:
        with pytest.raises(ReleaseError, match="without --only"):
            partial.export(format, tmp_path / "out" / format)
    assert not [path for path in (tmp_path / "out").rglob("*") if path.is_file()]


def test_command(workspace, wordvec, tmp_path):
    done = wordvec("export", "synonyms", "s.txt", "--top", "1", "-w", workspace, "--json")
    assert json.loads(done.stdout) == {"files": ["s.txt"]}
    assert re.search(r"(?m)^(red|green|blue|pink) => \1, \w+$", (tmp_path / "s.txt").read_text("utf-8"))
    for arguments, message in (["csv", "x"], "the formats are"), (["glove", "x", "--top", "3"], "no option top"):
        done = wordvec("export", *arguments, "-w", workspace)
        assert (done.returncode, message in done.stderr) == (2, True)
    described = wordvec("export", "--help", env={"COLUMNS": "200"}).stdout
    assert all(format in described for format in FORMATS)


@pytest.mark.parametrize("name", ["in/a.txt", "terms.txt"])
def test_an_input_of_the_release_is_never_overwritten(build, tmp_path, name):
    (tmp_path / "terms.txt").write_text("new york")
    release = build("in new york", {"preprocess.dictionary": tmp_path / "terms.txt"})
    with pytest.raises(SettingsError, match="inputs"):
        release.export("glove", tmp_path / name)
    assert (tmp_path / name).read_text().endswith("new york")


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_file_that_is_replaced_keeps_its_rights(tmp_path, mode):
    (file := tmp_path / "review.csv").touch()
    file.chmod(mode)
    with writing([file]) as (draft,):
        draft.write_text("a line of the corpus")
        assert draft.stat().st_mode & 0o777 & ~0o600 == 0
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("a line of the corpus", mode)
