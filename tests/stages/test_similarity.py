import os
import subprocess
import sys

import naive
import numpy as np
import pytest
import topics
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.sparse import csr_array

from wordvec_tasks import analyze, cosine, nearest_neighbors
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.query.space import Space
from wordvec_tasks.stages.similarity import sparse
from wordvec_tasks.stages.similarity.index import best_of_share, merge_best, neighbors_table
from wordvec_tasks.stages.similarity.listing import listable_ids
from wordvec_tasks.stages.similarity.settings import SimilaritySettings

shapes = array_shapes(min_dims=2, max_dims=2, max_side=14)


def listed(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def naive_among(rows, top, listable, live):
    lists = {id: [] for id in np.flatnonzero(live)}
    for id, _, neighbor, score in naive.neighbors(rows, len(rows), True):
        if live[id] and listable[neighbor] and len(lists[id]) < top:
            lists[id].append((id, len(lists[id]) + 1, neighbor, score))
    return [row for rows in lists.values() for row in rows]


def clustered(rows, dimensions, seed=0):
    """Tight clusters, copies and zero rows: what a rough screening would get wrong."""
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(8, dimensions))[random.integers(0, 8, rows)]
    vectors += random.normal(size=vectors.shape) * random.choice([0, 1e-3, 0.05, 1], (rows, 1))
    vectors[random.integers(0, rows, rows // 10)] = 0
    return vectors.astype(np.float32)


@given(arrays(np.int8, shapes, elements=st.integers(-3, 3)), st.integers(1, 15), st.booleans(), st.integers(1, 3))
def test_dense_rows_get_the_naive_neighbours(rows, top, has_unk, workers):
    found = nearest_neighbors(rows, top, has_unk=has_unk, workers=workers)
    assert listed(found) == naive.neighbors(rows, top, has_unk)


@given(arrays(np.int64, shapes, elements=st.sampled_from([0, 0, 0, 1, 2, 7])), st.integers(1, 15), st.booleans())
def test_sparse_rows_get_the_naive_neighbours(rows, top, has_unk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse, "_TILE_ROWS", 3)
        patch.setattr(sparse, "_TILE_COLUMNS", 5)
        found = nearest_neighbors(csr_array(rows), top, has_unk=has_unk, workers=2)
    assert listed(found) == naive.neighbors(rows, top, has_unk)


@pytest.mark.parametrize("dimensions", [1, 7, 300])
def test_screening_loses_no_neighbour_however_the_work_is_shared(dimensions):
    vectors = clustered(900, dimensions)
    expected = naive.neighbors(vectors, 10, True)
    assert listed(nearest_neighbors(vectors, 10, workers=1)) == expected
    shares = (best_of_share(vectors, 10, True, share, 3, workers=share + 1) for share in range(3))
    assert listed(neighbors_table(merge_best(shares))) == expected


def test_a_larger_sparse_matrix_with_mostly_unrelated_rows():
    random = np.random.default_rng(0)
    counts = random.poisson(0.4 / np.arange(1, 401), (700, 400))
    assert listed(nearest_neighbors(csr_array(counts), 12, workers=3)) == naive.neighbors(counts, 12, True)


def test_proportional_count_rows_tie_and_go_by_id():
    base = np.array([3, 1, 4, 1, 5, 9, 2, 6])
    rows = csr_array([[1, 0, 2, 0, 3, 0, 4, 0], *(base * factor for factor in (7, 3, 1, 11, 49, 5))])
    found = nearest_neighbors(rows, 6, has_unk=False)[:6]
    assert found["neighbor_id"].to_pylist() == [1, 2, 3, 4, 5, 6]
    assert len(set(found["score"].to_pylist())) == 1


@pytest.mark.parametrize("rows", [clustered(300, 20), csr_array(np.random.default_rng(0).poisson(0.1, (300, 40)))])
def test_a_computed_query_equals_the_stored_index(rows):
    space, stored = Space(rows), nearest_neighbors(rows, 15).to_pandas()
    for word, expected in stored.groupby("id"):
        ids, scores = space.nearest(space.row(word), 15, ~np.isin(np.arange(rows.shape[0]), [word, 0]))
        assert (ids.tolist(), scores.tolist()) == (list(expected["neighbor_id"]), list(expected["score"]))


@pytest.mark.slow
def test_a_cpu_without_wide_registers_gives_the_same_neighbours(tmp_path):
    vectors = clustered(500, 33)
    np.save(tmp_path / "vectors.npy", vectors)
    program = "import numpy as np, wordvec_tasks as w; np.save('ids', w.nearest_neighbors(np.load('vectors.npy'))[2])"
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_BOUNDSCHECK": "1"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=generic, check=True)
    assert np.load(tmp_path / "ids.npy").tolist() == [row[2] for row in naive.neighbors(vectors, 20, True)]


def test_cosine_takes_dense_and_sparse_vectors_and_scores_zero_vectors_0():
    assert cosine([1, 1, 0], csr_array([[0, 5, 0]])) == pytest.approx(0.5**0.5)
    assert cosine([0, 0], [1, 2]) == 0


@pytest.mark.parametrize(
    "rows", [np.array([[1, np.nan]]), np.zeros((0, 3)), csr_array([[1, -1]]), csr_array(([1], [9], [0, 1]), (1, 2))]
)
def test_rows_that_a_kernel_could_not_take_are_refused(rows):
    with pytest.raises(DataError):
        nearest_neighbors(rows)


@given(arrays(np.int8, shapes, elements=st.sampled_from([0, 0, 0, 1, 2, 7])), st.integers(1, 15), st.data())
def test_only_listable_ids_are_listed_and_only_live_ones_get_a_list(rows, top, data):
    listable, live = data.draw(arrays(np.bool_, (2, len(rows)), fill=st.nothing()))
    kind = data.draw(st.sampled_from([np.asarray, csr_array]))
    shares = (best_of_share(kind(rows), top, True, share, 2, 1, listable, live) for share in range(2))
    assert listed(neighbors_table(merge_best(shares))) == naive_among(rows, top, listable & live, live)


@pytest.mark.parametrize("kind", [np.asarray, lambda rows: csr_array(np.abs(rows))])
def test_many_unlisted_words_lose_no_neighbour(kind):
    rows, listable = kind(clustered(900, 9)), np.arange(900) % 3 == 0
    expected = naive_among(csr_array(rows).toarray(), 5, listable, np.ones(900))
    assert listed(nearest_neighbors(rows, 5, listable=listable, workers=2)) == expected


@pytest.mark.parametrize(
    ("frequent", "min_count", "least"), [(500, "auto", 5), (499, "auto", 1), (3, 2, 2), (3, 0, 0), (3, 1000, 5)]
)
def test_rare_words_are_left_out_where_enough_others_remain(frequent, min_count, least):
    counts = np.array([99, 0, 0, 1, 2, 4, *[5] * frequent])
    words = ["UNK", "", *(f"w{id}" for id in range(2, len(counts)))]
    found = listable_ids(counts, words, SimilaritySettings(min_count=min_count), True)
    assert found.tolist() == [False, False, *(counts[2:] >= least)]


def test_a_release_gives_every_word_a_full_list_of_frequent_words():
    release = analyze(topics.lines(300), overrides={"similarity.min_count": 9, "vectors.dimensions": 8})
    lists = [release.stored_neighbors(id, 20)[0] for id in range(len(release.words))]
    assert release.counts[np.array(lists)].min() == release.manifest.statistics["least_listed_count"] == 9
