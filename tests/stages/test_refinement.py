import naive
import numpy as np
import pytest
import topics
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, random_array

from wordvec_tasks import VectorSettings, word_vectors
from wordvec_tasks.stages.vectors import refinement
from wordvec_tasks.stages.vectors.least_squares import improve_rows

SETTINGS = VectorSettings(dimensions=20, subwords=0)


@pytest.fixture(scope="module")
def counts():
    return topics.counted(topics.lines(1500))[1]


def conjugate_gradients(system, target, start, steps):
    """What these steps come to: the best point that they can reach from `start`."""
    residual = target - system @ start
    reach = np.array([np.linalg.matrix_power(system, step) @ residual for step in range(steps)]).T
    return start + reach @ np.linalg.lstsq(reach.T @ system @ reach, reach.T @ residual)[0]


def improved(rows, matrix, weights, fixed, steps):
    """Each row's normal equations, written out in full, and solved exactly if `steps` is None."""
    solved = []
    for row, cells, cell_weights in zip(rows, matrix, weights, strict=True):
        system, target = fixed.T * cell_weights @ fixed, fixed.T @ (cell_weights * cells)
        solved.append(conjugate_gradients(system, target, row, steps) if steps else np.linalg.solve(system, target))
    return np.array(solved)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def refined(counts, settings, rich):
    """The method of docs/vectors.md, on dense arrays."""
    contexts, cells = np.count_nonzero(counts, axis=1), np.count_nonzero(counts, axis=0)
    matrix = naive.ppmi(counts, settings.smoothing, link=np.log1p) * contexts[:, None] ** 0.15
    matrix *= np.linalg.norm(matrix, axis=0) ** (-settings.damping / 2 / 2**rich) * cells / (cells + settings.evidence)
    extra = settings.refinement * 3 * (16 / 3) ** rich
    weights = 1 + extra * np.round(25 * np.sqrt(np.minimum(counts, 100))) / 25 * (counts > 0.5)

    words = np.linalg.svd(matrix)[0][:, : settings.dimensions]
    solved = improved(matrix.T @ words, matrix.T, weights.T, words, 3)
    basis, scale = np.linalg.qr(solved)
    left, values, right = np.linalg.svd(improved(words @ scale.T, matrix, weights, basis, 3), full_matrices=False)

    as_words, as_contexts = (unit(side * values**settings.exponent) for side in (left, basis @ right.T))
    vectors, trends = unit(as_words + 0.2 * rich * as_contexts), np.vander(np.log(contexts), 3)
    vectors = unit(vectors - trends @ np.linalg.lstsq(trends, vectors)[0])
    _, values, axes = np.linalg.svd(vectors * contexts[:, None] ** 0.35, full_matrices=False)
    return unit(vectors @ axes.T * values**-0.5)


@given(st.integers(1, 12), st.sampled_from([1, 5, 16, 35]), st.sampled_from([0, 0.1, 0.9]), st.integers(1, 3))
def test_rows_improve_as_their_normal_equations_say(size, width, density, workers):
    random = np.random.default_rng(size)
    matrix = random_array((size, 40), density=density, format="csr", dtype=np.float32, rng=random)
    extras = random.choice([0, 1, 30, 250], matrix.nnz).astype(np.uint8)
    weights = 1 + 0.02 * csr_array((extras, matrix.indices, matrix.indptr), matrix.shape).toarray()
    fixed = np.linalg.qr(random.normal(size=(40, width)))[0].astype(np.float32)
    start = random.normal(size=(size, width)).astype(np.float32) * (np.diff(matrix.indptr) > 0)[:, None]
    for steps, naive_steps in (2, 2), (60, None):
        rows = start.copy()
        improve_rows(rows, matrix @ fixed, matrix, extras, 0.02, fixed, steps, workers)
        np.testing.assert_allclose(rows, improved(start, matrix.toarray(), weights, fixed, naive_steps), atol=1e-3)


@pytest.mark.parametrize("changes", [{}, {"refinement": 0.3, "exponent": 1, "damping": 0.2}])
@pytest.mark.parametrize(("one_sided", "rich"), [(False, 0), (True, 0), (False, 0.5)])
def test_refined_vectors_equal_the_method_on_dense_arrays(counts, changes, one_sided, rich, monkeypatch):
    if rich:
        monkeypatch.setattr(refinement, "_POOR_UP_TO", counts.nnz / counts.shape[0] / 2)
        monkeypatch.setattr(refinement, "_RICH_FROM", counts.nnz / counts.shape[0] * 2)
    dense, settings = counts.toarray(), SETTINGS.model_copy(update=changes)
    dense += one_sided * np.triu(dense)
    vectors, expected = word_vectors(dense, settings), refined(dense, settings, rich)
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=2e-3)


def test_a_matrix_that_the_svd_holds_whole_is_not_refined(monkeypatch):
    monkeypatch.setattr(refinement, "improve_rows", None)
    counts = np.kron(np.eye(3) + 0.1, np.ones((100, 100)))
    cosines = naive.cosines(vectors := word_vectors(counts, SETTINGS))
    assert vectors.shape == (300, 3)
    assert cosines[0, 99] == pytest.approx(1) and cosines[0, 100] < 0.5
