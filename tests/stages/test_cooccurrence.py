from types import SimpleNamespace

import naive
import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from wordvec_tasks import Corpus, count_cooccurrences
from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.stages.capacity import expected_cells
from wordvec_tasks.stages.cooccurrence import blocks, count
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings
from wordvec_tasks.stages.cooccurrence.weights import Weights
from wordvec_tasks.stages.encode.corpus import SCHEMA

SIZE = 9

options = st.fixed_dictionaries(
    {
        "window": st.sampled_from([1, 2, 5, 22]),
        "direction": st.sampled_from(["both", "left", "right"]),
        "weighting": st.sampled_from(["flat", "linear", "harmonic"]),
        "unk": st.sampled_from(["keep", "drop"]),
    }
)


def split_into_rows(documents, row_length):
    rows = [
        {"document": number, "ids": document[start : start + row_length]}
        for number, document in enumerate(documents)
        for start in range(0, len(document) + 1, row_length)
    ]
    return [pa.Table.from_pylist(rows[start : start + 3], SCHEMA) for start in range(0, len(rows), 3)]


@given(naive.documents_of_ids(SIZE), options, st.integers(1, 40), st.integers(1, 3))
def test_equals_the_naive_matrix_across_split_documents_and_workers(documents, options, row_length, workers):
    corpus = Corpus.from_tables(split_into_rows(documents, row_length))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(count, "_CELLS_PER_BLOCK", 10)
        matrix = count_cooccurrences(corpus, SIZE, CooccurrenceSettings(**options), workers=workers)
    assert np.array_equal(matrix.toarray(), naive.cooccurrence(documents, SIZE, **options))
    assert matrix.dtype == (np.int64 if options["weighting"] == "flat" else np.float64)
    assert matrix.has_canonical_format
    assert matrix.data.all()


@given(st.lists(naive.documents_of_ids(SIZE), min_size=1, max_size=6), options)
def test_shards_counted_together_or_apart_give_the_naive_matrix(shards, options):
    weights, corpora = Weights.of(CooccurrenceSettings(**options)), [naive.corpus(s) for s in shards]

    def counted(corpora):
        return count.Concordance.of(corpora, SIZE, drop_unk=options["unk"] == "drop").count(range(SIZE), weights)

    expected = naive.cooccurrence([document for shard in shards for document in shard], SIZE, **options)
    for sums in counted(corpora), count.add_blocks(counted([corpus]) for corpus in corpora):
        assert np.array_equal(weights.finish(sums.toarray()), expected)


def test_columns_across_the_whole_bitmap():
    ids = np.random.default_rng(0).choice([0, 63, 64, 511, 512, 4095, 4096, 69_999, 70_000], 500)
    matrix = count_cooccurrences(Corpus(ids, [0, 500]), 70_001, CooccurrenceSettings(window=1))
    right = scipy.sparse.coo_array((np.ones(499, int), (ids[:-1], ids[1:])), shape=matrix.shape)
    assert (matrix != right + right.T).nnz == 0


def test_harmonic_weights_past_the_exact_range_are_close():
    documents = [list(np.random.default_rng(0).integers(0, SIZE, 200))]
    options = {"window": 100, "weighting": "harmonic"}
    matrix = count_cooccurrences(naive.corpus(documents), SIZE, CooccurrenceSettings(**options))
    np.testing.assert_allclose(matrix.toarray(), naive.cooccurrence(documents, SIZE, **options), rtol=1e-7)


def test_cells_pass_32_bits_in_counting_merging_and_writing(tmp_path):
    tokens, window = 2200, 1000
    settings = CooccurrenceSettings(window=window)
    one_word = Corpus(np.zeros(tokens, np.int32), [0, tokens])
    block = count_cooccurrences(one_word, 1, settings)
    cell = 2 * (window * tokens - window * (window + 1) // 2)
    blocks.write_blocks(tmp_path / "partial", [block * 1000])
    merged = count.add_blocks(blocks.read_block(tmp_path / "partial", 0, 1) for _ in range(3))
    blocks.write_matrix(tmp_path / "matrix.npz", blocks.Sums(lambda: [merged]), Weights.of(settings))
    assert scipy.sparse.load_npz(tmp_path / "matrix.npz")[0, 0] == 3000 * cell > 2**33

    # A large scale takes the kernel's own sums past 32 bits.
    harmonic = count_cooccurrences(
        Corpus([0, 1] * 50, np.arange(0, 101, 2)), 2, settings.model_copy(update={"weighting": "harmonic"})
    )
    assert harmonic[0, 1] == 50


def test_offsets_past_31_bits_are_written_as_int64(monkeypatch):
    written = {}
    monkeypatch.setattr(blocks, "write_npz", lambda path, arrays: written.update(arrays))
    huge = SimpleNamespace(indptr=np.array([0, 2**31 - 1], np.int32))
    cells = blocks.write_matrix(None, blocks.Sums(lambda: [huge] * 3), Weights.of(CooccurrenceSettings()))
    assert cells == written["indptr"][-1] == 3 * (2**31 - 1)
    assert written["indices"].dtype == np.int64


def test_sums_that_could_overflow_are_refused():
    with pytest.raises(SettingsError, match="window"):
        count.row_blocks(np.array([2**40]), Weights.of(CooccurrenceSettings(window=30, weighting="harmonic")))


def test_an_id_outside_the_vocabulary_is_refused():
    with pytest.raises(DataError, match="id 5"):
        count_cooccurrences(naive.corpus([[0, 5]]), 5)


def test_the_expected_number_of_cells_is_right_for_words_in_random_order():
    ids = np.minimum(np.random.default_rng(0).zipf(1.2, 200_000), 5000) - 1
    matrix = count_cooccurrences(Corpus(ids, [0, len(ids)]), 5000)
    assert expected_cells(np.bincount(ids), contexts=10) == pytest.approx(matrix.nnz, rel=0.1)
