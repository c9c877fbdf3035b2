"""Releases that continue from a parent, built by the plans themselves with no Prefect."""

import naive
import numpy as np
import pytest
import topics
from scipy.linalg import orthogonal_procrustes

from wordvec_tasks.settings.load import settings_from
from wordvec_tasks.stages.base.build import Build, Parent
from wordvec_tasks.stages.base.engine import Engine
from wordvec_tasks.stages.graph import stages_needed
from wordvec_tasks.stages.ingest.documents import documents_table
from wordvec_tasks.stages.pipeline import Pipeline
from wordvec_tasks.stages.vectors import task
from wordvec_tasks.stages.vectors.alignment import Placed, fit_rotation
from wordvec_tasks.stages.vectors.guessing import Guesser
from wordvec_tasks.store.cached import Runtime
from wordvec_tasks.store.npz import map_npz
from wordvec_tasks.store.parquet import read_table, write_table
from wordvec_tasks.store.store import Store

TEXT = topics.lines(3000)
MORE = TEXT + topics.lines(30, seed=1)


class Night:
    def __init__(self, store, texts, parent=None, overrides=None, until="vectors", lost=()):
        self.settings = settings_from({"vectors.dimensions": 24}, overrides or {})
        if parent:
            files = {name: digest for name, digest in parent.files.items() if name not in lost}
            parent = Parent(files, parent.statistics, parent.settings)
        part = store.put(lambda path: write_table(path, documents_table(texts)))
        pipeline = Pipeline(Build(Engine(Runtime(store, 1)), self.settings, 0, None, [part], parent=parent))
        pipeline.run(stages_needed([until], self.settings))
        self.files = {name.partition(".")[0]: digest for name, digest in pipeline.files.items() if "/" not in name}
        self.statistics, self.alignment = pipeline.build.statistics, pipeline.build.statistics.get("alignment")
        self.words = read_table(store.path(self.files["vocabulary"]))["word"].to_pylist()
        if until == "vectors":
            self.vectors = map_npz(store.path(self.files["vectors"]))["vectors"]
            rotation = map_npz(store.path(self.files["rotation"]))["rotation"] if "rotation" in self.files else None
            self.guess = Guesser.from_arrays(map_npz(store.path(self.files["subwords"])), rotation).guess

    def rows(self, words):
        return self.vectors[[self.words.index(word) for word in words]]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def first(store):
    return Night(store, TEXT)


@pytest.fixture(scope="module")
def second(store, first):
    return Night(store, MORE, first)


def test_the_rotation_equals_scipys_on_words_whose_ids_differ():
    random = np.random.default_rng(0)
    now, then = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in random.normal(size=(2, 50, 6)))
    words, counts = [f"w{n}" for n in range(50)], np.ones(50, np.int64)
    found = fit_rotation(Placed(words, counts, 3 * now), Placed(words[::-1], counts, then[::-1]))
    expected = orthogonal_procrustes(now, then)[0]
    np.testing.assert_allclose(found.matrix, expected, atol=1e-5)
    assert found.cosine == pytest.approx(np.median((now @ expected * then).sum(axis=1)), abs=1e-4)


def test_a_refresh_stays_comparable_and_has_the_cosines_of_a_cold_build(store, first, second):
    words, cold = first.words[1:], Night(store, MORE)
    kept = np.median((first.rows(words) * second.rows(words)).sum(axis=1))
    assert kept > 0.98 > np.median((first.rows(words) * cold.rows(words)).sum(axis=1))
    assert (second.alignment["aligned"], second.alignment["parent_cosine"]) == (True, pytest.approx(kept, abs=1e-3))
    assert (first.alignment["aligned"], first.alignment["reason"], "rotation" in first.files) == (False, None, False)
    unknown = [f"{stem}ly" for stem in topics.stems(120)[:5]]
    refreshed, afresh = (np.vstack([night.rows(words), night.guess(unknown)]) for night in (second, cold))
    np.testing.assert_allclose(naive.cosines(refreshed), naive.cosines(afresh), atol=1e-3)


@pytest.mark.parametrize("name", ["first", "second"])
def test_a_release_that_continues_from_itself_rebuilds_nothing(store, request, monkeypatch, name):
    night = request.getfixturevalue(name)
    monkeypatch.setattr(task, "fit_vectors", None)
    again = Night(store, TEXT if name == "first" else MORE, night)
    assert (again.files, again.alignment["parent_cosine"]) == (night.files, 1)


@pytest.mark.parametrize("lost", [(), ("vectors",)])
@pytest.mark.parametrize("name", ["first", "second"])
def test_a_release_is_reproduced_from_its_own_files_alone(store, tmp_path, request, name, lost):
    night, empty = request.getfixturevalue(name), Store(tmp_path)
    for key in night.files.keys() - {"cooccurrence", *lost}:
        empty.put(lambda path, key=key: path.write_bytes(store.path(night.files[key]).read_bytes()))
    assert Night(empty, TEXT if name == "first" else MORE, night, lost=lost).files == night.files


@pytest.mark.parametrize(
    ("texts", "options", "reason"),
    [
        (MORE, {"overrides": {"vectors.dimensions": 20}}, "vectors.dimensions changed from 24 to 20"),
        (MORE, {"overrides": {"preprocess.tokenizer": "whitespace"}}, "the tokenizer changed (preprocess.tokenizer)"),
        (MORE, {"lost": ["vectors"]}, "the earlier release's vectors are damaged"),
        ([*naive.zipf_text(0, 200).splitlines(), *TEXT[:2]], {}, "the two releases share too few words"),
    ],
)
def test_vectors_that_cannot_be_compared_say_why(store, first, texts, options, reason):
    night = Night(store, texts, first, **options)
    assert [night.alignment[key] for key in ("aligned", "parent_cosine", "reason")] == [False, None, reason]
    assert "rotation" not in night.files


def test_a_parent_without_vectors_is_named_as_the_reason(store):
    night = Night(store, MORE, Night(store, TEXT, until="vocabulary"))
    assert night.alignment["reason"] == "the earlier release has no vectors"


def test_a_small_corpus_stays_comparable_while_its_rank_grows_and_shrinks(store):
    text, more = naive.zipf_text(0, 100, words=10).splitlines(), ["w1 new words w2"]
    narrow = Night(store, text)
    wide = Night(store, text + more, narrow)
    shrunk = Night(store, text, wide)
    assert [night.vectors.shape[1] for night in (narrow, wide, shrunk)] == [10, 12, 12]
    words = narrow.words[1:]
    for night in wide, shrunk:
        assert np.median(np.diag(naive.cosines([*narrow.rows(words), *night.rows(words)[:, :10]]), 10)) > 0.98
    np.testing.assert_allclose(naive.cosines(shrunk.rows(words)), naive.cosines(narrow.rows(words)), atol=1e-5)


def test_a_release_from_before_rotations_is_reproduced_without_one(store):
    night = Night(store, TEXT)
    del night.statistics["alignment"]
    again = Night(store, TEXT, night)
    assert again.files == night.files and "rotation" not in again.files
