from itertools import pairwise

import numpy as np
import pytest

from wordvec_tasks.compute.arrays import offsets_of
from wordvec_tasks.compute.row_sums import row_sums


@pytest.mark.parametrize("in_bulk", [False, True])
@pytest.mark.parametrize("kind", [np.int8, np.float32])
def test_sums_of_any_length_equal_a_plain_product(kind, in_bulk):
    random, offsets = np.random.default_rng(0), offsets_of(np.array([0, *range(14), 0]))
    table = random.integers(-127, 128, (30, 37)).astype(kind)
    rows, weights = random.integers(0, 30, offsets[-1]), random.random(offsets[-1], np.float32)
    expected = [weights[start:stop].astype(float) @ table[rows[start:stop]] for start, stop in pairwise(offsets)]
    np.testing.assert_allclose(row_sums(table, rows, weights, offsets, in_bulk), expected, atol=1e-3)
    alone = row_sums(table, rows[-13:], weights[-13:], np.array([0, 13]), in_bulk)
    np.testing.assert_allclose(alone, expected[-2:-1], atol=1e-3)
    assert not row_sums(table, rows[:0], weights[:0], offsets[:2], in_bulk).any()
    with pytest.raises(IndexError):
        row_sums(table[:5], rows, weights, offsets, in_bulk)
