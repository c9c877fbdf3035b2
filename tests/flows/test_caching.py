import os
import shutil

import naive
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from watching import built, overwrite, whole_latest

from wordvec_tasks import Store, open_release
from wordvec_tasks.stages.graph import STAGE_NAMES

TEXT = naive.zipf_text(0, 200, words=80)


def test_every_file_opens_without_this_package(run, tmp_path):
    run(TEXT)
    latest = tmp_path / "artifacts/latest"
    columns = {
        "documents": ["document", "source", "text"],
        "tokens": ["document", "tokens"],
        "corpus": ["document", "ids"],
        "skipgram": ["center", "context"],
        "vocabulary.parquet": ["id", "word", "count"],
        "neighbors.parquet": ["id", "rank", "neighbor_id", "score"],
    }
    tables = {name: pd.read_parquet(latest / name) for name in columns}
    assert {name: list(table) for name, table in tables.items()} == columns
    assert list(tables["documents"]["text"]) == TEXT.splitlines()
    size, documents = len(tables["vocabulary.parquet"]), list(tables["corpus"]["ids"])
    matrix = scipy.sparse.load_npz(latest / "cooccurrence.npz")
    assert np.array_equal(matrix.toarray(), naive.cooccurrence(documents, size))
    vectors = np.load(latest / "vectors.npz")["vectors"]
    assert list(tables["neighbors.parquet"].itertuples(index=False)) == naive.neighbors(vectors, 20, True)
    assert not latest.readlink().is_absolute()


def test_an_unchanged_rerun_builds_nothing(run):
    first, second = run(TEXT), run()
    assert (built(first), built(second)) == (list(STAGE_NAMES), [])
    assert second.release == first.release


def test_an_edit_that_keeps_size_and_time_is_seen(build, tmp_path, monkeypatch):
    monkeypatch.setattr("wordvec_tasks.store.files._SETTLED_NS", 0)
    build("cat dog")
    source = tmp_path / "in/a.txt"
    before = source.stat()
    source.write_text("cow dog")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert build().words == ["UNK", "cow", "dog"]


def test_linking_a_release_costs_the_next_run_no_hashing_and_hides_no_edit(run, tmp_path, monkeypatch):
    for seed in 0, 1:
        run(TEXT, {"seed": seed, "publish.keep": 1})
    store, matrix = Store(tmp_path / "artifacts/store"), tmp_path / "artifacts/latest/cooccurrence.npz"
    files, before = open_release(tmp_path / "artifacts").manifest.files, matrix.stat()
    with monkeypatch.context() as patch:
        patch.setattr("wordvec_tasks.store.store.sha256_of", None)
        assert all(map(store.holds, files.values()))
    overwrite(matrix, bytes(before.st_size))
    os.utime(matrix, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not store.holds(files["cooccurrence.npz"])


def test_an_edited_word_list_is_seen(build, tmp_path):
    for stopword, left in ("cat", "dog"), ("dog", "cat"):
        (tmp_path / "stop.txt").write_text(stopword)
        assert build("cat dog", {"preprocess.stopwords": tmp_path / "stop.txt"}).words == ["UNK", left]


@pytest.mark.parametrize("harm", ["altered", "deleted from the store", "deleted from the release"])
def test_a_damaged_artifact_is_rebuilt_in_every_release_that_held_it(run, tmp_path, harm):
    workspace = tmp_path / "artifacts"
    older, newer = run(TEXT), run(overrides={"seed": 1})
    digest = open_release(workspace).manifest.files["cooccurrence.npz"]
    if harm == "altered":
        overwrite(workspace / "latest/cooccurrence.npz", b"x")
    else:
        (workspace / (f"store/objects/{digest}" if "store" in harm else "latest/cooccurrence.npz")).unlink()
    assert built(run(overrides={"seed": 1})) == ([] if "release" in harm else ["cooccurrence"])
    assert whole_latest(workspace) == newer.release
    assert (workspace / "releases" / older.release / "cooccurrence.npz").samefile(workspace / "store/objects" / digest)


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\xff\xfe", b'["0", {"files": {}, "stats": {}, "shards": 1}]'])
def test_damaged_records_and_manifests_are_written_anew(run, tmp_path, content):
    workspace, first = tmp_path / "artifacts", run(TEXT)
    for path in [*workspace.glob("store/records/*"), *workspace.glob("status/*"), workspace / "latest/manifest.json"]:
        overwrite(path, content)
    assert built(run()) == list(STAGE_NAMES)
    assert whole_latest(workspace) == first.release


@pytest.mark.parametrize("execution", [{"execution.workers": 3}, {"execution.memory": "200kB"}])
def test_another_folder_worker_count_and_budget_give_the_same_release(build, tmp_path, monkeypatch, execution):
    monkeypatch.setattr("wordvec_tasks.stages.ingest.parts.PART_BYTES", 2**16)
    monkeypatch.setattr("wordvec_tasks.stages.cooccurrence.count._CELLS_PER_BLOCK", 50_000)
    # The vocabulary is past the size that gets a dense SVD.
    files = naive.zipf_text(0, 3000, words=1500)
    settings = {"vectors.dimensions": 20, "skipgram.subsample": 1e-3}
    here = build(files, settings | {"execution.workers": 1})
    shutil.copytree(tmp_path / "in", tmp_path / "else where/in")
    elsewhere = {"workspace": tmp_path / "other", "ingest.sources": tmp_path / "else where/in"}
    there = build(overrides=settings | elsewhere | execution)
    assert len(here.parts("corpus")) > 2
    assert there.id == here.id
    assert all(there.path(name).read_bytes() == here.path(name).read_bytes() for name in here.manifest.files)


@pytest.mark.parametrize("copy", ["moved", "without hard links", "without any links"])
def test_a_moved_or_copied_workspace_works_on(run, tmp_path, copy):
    first, other = run(TEXT), tmp_path / "other"
    if copy == "moved":
        (tmp_path / "artifacts").rename(other)
    else:
        shutil.copytree(tmp_path / "artifacts", other, symlinks=copy == "without hard links")
        shutil.rmtree(tmp_path / "artifacts")
    assert whole_latest(other) == first.release
    assert built(run(overrides={"workspace": other})) == []
    assert (other / "latest/vectors.npz").stat().st_nlink == 2
    assert run(overrides={"workspace": other, "seed": 1}).release == whole_latest(other) != first.release
