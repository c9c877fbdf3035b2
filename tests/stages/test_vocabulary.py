import naive
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from wordvec_tasks import Corpus, build_vocabulary, count_words, encode_tokens
from wordvec_tasks.compute.ledger import Ledger
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.vocabulary import build
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings

words = st.sampled_from(["a", "b", "c", "d", "e", "音乐", "UNK", "nan"])
shards = st.lists(st.lists(words, max_size=12), min_size=1, max_size=5)
options = st.fixed_dictionaries(
    {
        "size": st.sampled_from([0, 2, 4, 20]),
        "min_count": st.integers(1, 3),
        "order": st.sampled_from(["frequency", "first_seen"]),
        "unk": st.sampled_from(["UNK", ""]),
    }
)


def tokens_table(documents):
    numbers = pa.array(range(len(documents)), pa.int32())
    return pa.table({"document": numbers, "tokens": pa.array(documents, pa.list_(pa.string()))})


def counted(*shards):
    return build.sum_counts(count_words(tokens_table([shard])) for shard in shards)


def rows(vocabulary):
    assert vocabulary["id"].to_pylist() == list(range(len(vocabulary)))
    return [(row["word"], row["count"]) for row in vocabulary.to_pylist()]


@given(shards, options)
def test_equals_the_naive_vocabulary_however_it_is_sharded(shards, options):
    expected = naive.vocabulary([token for shard in shards for token in shard], **options)
    assume(len(expected) > bool(options["unk"]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "_ROWS_BEFORE_SUMMING", 3)
        assert rows(build_vocabulary(counted(*shards), VocabularySettings(**options))) == expected


@given(st.lists(st.tuples(st.lists(words, min_size=1), st.booleans()), min_size=2, max_size=6), options)
def test_over_any_nights_and_rollbacks_an_id_names_one_word_and_the_vocabulary_stays_alive(nights, options):
    settings, ledger, parent, named = VocabularySettings(**options), Ledger(b"key"), [], {}
    first = bool(options["unk"])
    for tokens, is_rolled_back in nights:
        cold = naive.vocabulary(tokens, **options | {"order": "frequency"})
        if len(cold) == first:
            continue
        table = rows(build_vocabulary(counted(tokens), settings, parent, ledger))
        listed, live = [word for word, _ in table], {word: count for word, count in table[first:] if word}
        assert all(named.setdefault(id, word) == word for id, word in enumerate(listed) if word)
        assert len(set(named.values())) == len(named)
        assert live == {word: tokens.count(word) for word in live}
        assert all(live.values())
        assert len(live) + first <= (options["size"] or len(table))
        assert {word for word, _ in cold[first:][: len(cold) // 2]} <= live.keys()
        assert sum(live.values()) >= sum(count for _, count in cold[first:]) - 0.01 * len(tokens)
        ledger = ledger.with_words(listed)
        assert rows(build_vocabulary(counted(tokens), settings, listed, ledger)) == table
        assert rows(build_vocabulary(counted(tokens), settings, listed)) == table
        parent = parent if is_rolled_back and parent else listed


def test_a_word_near_the_cut_off_keeps_its_place_until_another_is_four_times_as_frequent():
    def chosen(rival):
        counts = pa.table({"word": ["the", "of", "old", "new"], "count": [90_000, 50_000, 10, rival]})
        return build_vocabulary(counts, VocabularySettings(size=4), ["UNK", "the", "of", "old"])["word"].to_pylist()

    assert chosen(40) == ["UNK", "the", "of", "old"]
    assert chosen(41) == ["UNK", "the", "of", "", "new"]


def test_ties_by_spelling_keep_the_same_words_and_spell_no_sentence():
    tokens = ["the", "patient", "was", "the", "one", "diagnosed", "early"]
    table = build_vocabulary(counted(tokens), VocabularySettings(size=5, ties="spelling"))
    assert table["word"].to_pylist() == ["UNK", "the", "one", "patient", "was"]


@given(shards, st.booleans())
def test_encoding_maps_unknown_tokens_to_unk_or_removes_them(documents, has_unk):
    known = ["UNK", "c", "a"] if has_unk else ["c", "a"]
    encoded = encode_tokens(tokens_table(documents), pa.table({"word": known}), has_unk)
    expected = [[known.index(t) if t in known else 0 for t in d if has_unk or t in known] for d in documents]
    assert encoded["ids"].to_pylist() == expected


def test_totals_pass_32_bits_exactly():
    shard = pa.table({"word": ["a", "b", "c"], "count": [2**53 + 1, 2**32, 2**31]})
    vocabulary = build_vocabulary(build.sum_counts([shard, shard, shard]), VocabularySettings(size=2))
    assert rows(vocabulary) == [("UNK", 3 * (2**32 + 2**31)), ("a", 3 * (2**53 + 1))]


@pytest.mark.slow
def test_words_of_all_shards_may_pass_arrows_2_gb_string_limit():
    long_words = pa.table({"word": ["a" * 2**25, "b" * 2**25], "count": [2, 1]})
    assert build.sum_counts([long_words] * 33)["count"].to_pylist() == [66, 33]


def test_a_vocabulary_with_no_word_is_refused():
    with pytest.raises(DataError, match=r"vocabulary\.min_count"):
        build_vocabulary(counted(["a", "b"]), VocabularySettings(min_count=2))


@pytest.mark.parametrize(
    ("ids", "offsets"),
    [
        ([-1], [0, 1]),
        ([2**31], [0, 1]),
        ([1.5], [0, 1]),
        ([[1]], [0, 1]),
        ([1], [0, 2]),
        ([1, 2], [0, 3, 2]),
        ([1], []),
    ],
)
def test_a_corpus_that_would_send_a_kernel_out_of_bounds_is_refused(ids, offsets):
    with pytest.raises(DataError):
        Corpus(ids, offsets)
