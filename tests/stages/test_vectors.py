import naive
import numpy as np
import pytest
import topics
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.sparse import block_diag, csr_array, random_array
from sklearn.utils.extmath import randomized_svd

from wordvec_tasks import analyze, ppmi, word_vectors
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.vectors import least_squares, products, refinement
from wordvec_tasks.stages.vectors.associations import associations
from wordvec_tasks.stages.vectors.embed import fit_vectors
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.stages.vectors.svd import truncated_svd

counts = arrays(np.int64, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.sampled_from([0, 0, 1, 2, 90]))


@pytest.fixture(scope="module")
def large_counts():
    return analyze(naive.zipf_text(0, 6000, words=1500).splitlines()).cooccurrence


@given(counts, st.sampled_from([0.5, 0.75, 1]), st.integers(1, 3))
def test_ppmi_equals_the_formula(counts, smoothing, workers):
    found = ppmi(csr_array(counts), smoothing, workers=workers)
    np.testing.assert_allclose(found.toarray(), naive.ppmi(counts, smoothing), rtol=1e-5, atol=1e-6)


@given(counts, st.sampled_from([0, 0.5, 1]))
def test_small_vectors_equal_a_dense_svd_of_the_formula(counts, exponent):
    settings = VectorSettings(exponent=exponent)
    soft = naive.ppmi(counts, settings.smoothing, link=np.log1p)
    lengths = np.linalg.norm(soft, axis=0)
    cells = np.count_nonzero(counts, axis=0)
    damped = soft / np.where(lengths, lengths, 1) ** settings.damping * cells / (cells + settings.evidence)
    left, values, _ = np.linalg.svd(damped, full_matrices=False)
    kept = values > 1e-6 * values[0]
    expected, vectors = left[:, kept] * values[kept] ** exponent, word_vectors(counts, settings)
    assert (vectors.dtype, vectors.shape[1]) == (np.float32, max(kept.sum(), 1))
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=2e-3)
    assert not vectors[counts.sum(axis=1) == 0].any()


@given(st.integers(1, 30), st.integers(1, 30), st.sampled_from([1, 63, 64, 130]), st.integers(1, 3))
def test_the_sparse_product_equals_scipys(rows, columns, width, workers):
    matrix = random_array((rows, columns), density=0.3, format="csr", dtype=np.float32, rng=rows)
    dense = np.random.default_rng(0).random((columns, width), np.float32)
    np.testing.assert_allclose(products.sparse_times(matrix, dense, workers), matrix @ dense, rtol=1e-5)


def test_the_randomized_svd_captures_as_much_as_scikit_learns(large_counts):
    matrix = associations(large_counts, VectorSettings())
    left, values = truncated_svd(matrix, 40, exponent=0)
    exact = np.linalg.svd(matrix.toarray(), compute_uv=False)[:40]
    theirs = randomized_svd(matrix, 40, n_iter=3, random_state=0)[0]
    np.testing.assert_allclose(left.T @ left, np.eye(40), atol=1e-3)
    np.testing.assert_allclose(values, exact, rtol=0.1)
    assert np.linalg.norm(matrix.T @ left) >= np.linalg.norm(matrix.T @ theirs)
    assert (left.sum(axis=0) > -1e-3).all()


@pytest.mark.parametrize("values", [np.ones(20), np.geomspace(1, 0.003, 20), np.ones(1)])
def test_dimensions_are_capped_at_the_rank_of_a_large_matrix(values):
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.normal(size=(1100, len(values))))[0] for _ in "lr")
    found = truncated_svd(csr_array((left * values @ right.T).astype(np.float32)), 100, exponent=1)[1]
    np.testing.assert_allclose(found, values, rtol=0.02)


def test_a_minority_that_shares_no_word_with_the_rest_gets_vectors(large_counts):
    minority = analyze(naive.zipf_text(1, 300, words=60).splitlines()).cooccurrence[1:, 1:]
    vectors = word_vectors(block_diag([large_counts, minority]), VectorSettings(dimensions=30, refinement=0))
    assert np.linalg.norm(vectors[-minority.shape[0] :], axis=1).min() > 0.05


def test_bytes_depend_on_the_seed_and_not_on_the_workers(large_counts, monkeypatch):
    monkeypatch.setattr(products, "_CELLS_PER_JOB", 10_000)
    monkeypatch.setattr(products, "_ROWS_PER_JOB", 100)
    settings = VectorSettings(dimensions=20)
    made = [word_vectors(large_counts, settings, seed=s, workers=w).tobytes() for s, w in [(0, 1), (0, 3), (1, 1)]]
    assert made[0] == made[1] != made[2]


@pytest.fixture(scope="module")
def spelled():
    """More words than the exact SVD takes."""
    return topics.counted(topics.lines(5000, stem_count=300))


def test_workers_change_no_byte_of_the_vectors_or_the_guesser(spelled, monkeypatch):
    for module in products, least_squares, refinement:
        monkeypatch.setattr(module, "_CELLS_PER_JOB", 5000)
    monkeypatch.setattr(products, "_ROWS_PER_JOB", 100)
    made = [fit_vectors(spelled[1], VectorSettings(dimensions=70), spelled[0], True, 0, n) for n in (1, 3)]
    one, three = ([array.tobytes() for array in (fit.vectors, *fit.guesser.arrays().values())] for fit in made)
    assert one == three


@pytest.mark.parametrize("changes", [{}, {"refinement": 0}, {"subwords": 0}])
def test_cosines_depend_neither_on_the_order_of_ids_nor_on_retired_ids(spelled, changes):
    (words, counts), settings = spelled, VectorSettings(dimensions=40, **changes)
    places = np.random.default_rng(0).permutation(2 * len(words))[: len(words)]
    spread_words, cells = np.full(2 * len(words), "", object), counts.tocoo()
    spread_words[places] = words
    spread_counts = csr_array((cells.data, (places[cells.row], places[cells.col])), (2 * len(words),) * 2)
    cold = word_vectors(counts, settings, words=words, has_unk=False)
    refreshed = word_vectors(spread_counts, settings, words=spread_words, has_unk=False)
    np.testing.assert_allclose(naive.cosines(refreshed[places]), naive.cosines(cold), atol=1e-3)
    assert not np.delete(refreshed, places, axis=0).any()


def test_a_word_with_no_context_keeps_a_zero_vector(spelled):
    words, counts = spelled
    vectors = word_vectors(block_diag([counts, [[0]]]), VectorSettings(dimensions=8), words=[*words, f"{words[0]}ly"])
    assert np.linalg.norm(vectors, axis=1).round(4).tolist() == [1] * len(words) + [0]


@pytest.mark.parametrize("words", [["a"], ["a", ""]])
def test_words_that_do_not_fit_the_matrix_are_refused(words):
    with pytest.raises(DataError):
        word_vectors(np.ones((2, 2)), words=words)


@pytest.mark.parametrize("dimensions", [1, 2, 12])
@pytest.mark.parametrize("kind", ["pairs", "huge", "wide"])
def test_odd_matrices_and_few_dimensions_give_unit_vectors(kind, dimensions):
    random = np.random.default_rng(0)
    counts = {
        "pairs": np.kron(np.eye(110), [[0, 1], [1, 0]]),
        "huge": random.integers(1, 10**15, (220, 220)),
        "wide": random.poisson(0.1, (220, 1100)),
    }[kind]
    lengths = np.linalg.norm(word_vectors(counts, VectorSettings(dimensions=dimensions)), axis=1).round(4)
    assert {1} <= set(lengths) <= ({0, 1} if kind == "pairs" else {1})


def test_a_minority_keeps_its_own_neighbours_under_refinement(spelled):
    minority = topics.counted(topics.lines(400, seed=1, stem_count=30))[1]
    vectors = word_vectors(block_diag([spelled[1], minority]), VectorSettings(dimensions=70))
    nearest = np.argsort(-vectors[len(spelled[0]) :] @ vectors.T, axis=1)[:, 1]
    assert (nearest >= len(spelled[0])).mean() > 0.95
