from collections import Counter
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from wordvec_tasks import Corpus, skipgram_pairs
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.skipgram import pairs
from wordvec_tasks.stages.skipgram.settings import SkipgramSettings


def drawn(corpus, settings, **options):
    table = pa.concat_tables(skipgram_pairs(corpus, SkipgramSettings(batch_size=60, **settings), **options))
    return table["center"].to_numpy(), table["context"].to_numpy()


def positions(*lengths):
    """A corpus whose ids are its positions, so that a pair shows where it came from."""
    return Corpus(np.arange(sum(lengths)), np.cumsum([0, *lengths]))


@given(st.lists(st.integers(0, 12), max_size=6), st.integers(1, 3), st.sampled_from(["keep", "skip"]), st.data())
def test_each_centre_gets_distinct_contexts_from_its_own_window(lengths, window, edges, data):
    corpus, skips = positions(*lengths), data.draw(st.integers(1, 2 * window))
    settings = {"window": window, "num_skips": skips, "edges": edges}
    centres, contexts = drawn(corpus, settings, workers=1)
    assert sorted(zip(centres, contexts, strict=True)) == list(zip(centres, contexts, strict=True))
    for start, stop in zip(corpus.offsets, corpus.offsets[1:], strict=False):
        for centre in range(start, stop):
            available = set(range(max(centre - window, start), min(centre + window + 1, stop))) - {centre}
            own = contexts[centres == centre].tolist()
            wanted = 0 if edges == "skip" and len(available) < 2 * window else min(skips, len(available))
            assert len(own) == len(set(own) & available) == wanted

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pairs, "_PAIRS_PER_TABLE", 7)
        assert np.array_equal(drawn(corpus, settings, workers=3), (centres, contexts))


@pytest.mark.parametrize(("window", "skips"), [(1, 1), (2, 2), (3, 4), (5, 3)])
def test_every_set_of_contexts_is_equally_likely_and_independent_of_the_last(window, skips):
    centres, contexts = drawn(positions(60_000), {"window": window, "num_skips": skips, "edges": "skip"})
    draws = [tuple(draw) for draw in (contexts - centres).reshape(-1, skips).tolist()]
    seen = Counter(draws)
    assert set(seen) == set(combinations([d for d in range(-window, window + 1) if d], skips))
    assert chisquare(list(seen.values())).pvalue > 0.001
    if len(seen) < 20:
        assert chisquare(list(Counter(zip(draws[::2], draws[1::2], strict=False)).values())).pvalue > 0.001


def test_seeds_and_epochs_give_fresh_draws():
    draws = [drawn(positions(200), {}, seed=seed, epoch=epoch)[1].tobytes() for seed in (0, 1) for epoch in (0, 1)]
    assert len(set(draws)) == 4


def test_keep_rates_are_gensims():
    counts = {"a": 90_000, "b": 9000, "c": 900, "d": 9}
    model = pytest.importorskip("gensim.models").Word2Vec(sample=1e-3, min_count=1, vector_size=1)
    model.build_vocab_from_freq(counts)
    expected = [model.wv.get_vecattr(word, "sample_int") / 2**32 for word in counts]
    np.testing.assert_allclose(pairs.keep_rates(np.array(list(counts.values())), 1e-3), expected, atol=1e-6)


def test_subsampling_thins_frequent_words_before_windows_are_taken():
    ids = np.tile([1, 0, 0, 0, 2], 20_000)
    counts = np.array([10**9, 1, 1])
    settings = {"window": 1, "subsample": 0.01}
    centres, contexts = drawn(Corpus(ids, np.arange(0, len(ids) + 1, 5)), settings, word_counts=counts)
    rate = pairs.keep_rates(counts, 0.01)[0]
    assert np.sum(centres == 0) / 2 / 60_000 == pytest.approx(rate, rel=0.05)
    assert np.sum((centres == 1) & (contexts == 2)) / 20_000 == pytest.approx((1 - rate) ** 3, rel=0.02)


def test_counts_that_do_not_cover_the_ids_are_refused():
    with pytest.raises(DataError):
        drawn(positions(5), {"subsample": 0.1}, word_counts=np.ones(3, int))
