import pickle
import random
import sys

import numpy as np
import pandas as pd
import pytest

from wordvec_tasks import WordvecError, open_release
from wordvec_tasks.query.keyed import _ONLY_IN_GENSIM

KeyedVectors = pytest.importorskip("gensim.models").KeyedVectors


def same(ours, theirs):
    """gensim leaves the order of equal scores open, and so which of them end a list."""
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], abs=1e-5)
    for word, score in ours:
        assert score == pytest.approx(dict(theirs).get(word, theirs[-1][1]), abs=1e-5)
    assert len(dict(ours)) == len(ours)


@pytest.fixture
def peer(model):
    """gensim, with the same vectors and the same candidate words."""
    frequent = model.vocabulary[1:].query("count >= 5")
    assert 50 < len(frequent) < len(model) - 20
    keyed = KeyedVectors(model.vector_size)
    keyed.add_vectors(list(frequent["word"]), model.vectors[frequent["id"]])
    return keyed


def test_answers_equal_gensims(model, peer):
    draw = random.Random(0)
    for _ in range(20):
        a, b, c, d = draw.sample(peer.index_to_key, 4)
        for args, options in [
            ((a,), {}),
            ((a,), {"topn": 40}),
            (([a, b], [c], 3), {}),
            ((), {"positive": [a, b], "negative": c}),
            ((), {"negative": [a]}),
            ((3 * peer[a],), {}),
            ((peer[[a, b]],), {"topn": 4}),
            (([(a, 0.3), 2 * peer[b]], [(c, -2), d]), {}),
        ]:
            same(model.most_similar(*args, **options), peer.most_similar(*args, **options))
        same(model.analogy(a, b, c), peer.most_similar([b, c], [a]))
        same(model.most_similar(a, restrict_vocab=31), peer.most_similar(a, restrict_vocab=30))
        assert model.doesnt_match([a, b, "xyzzy", c, d]) == peer.doesnt_match([a, b, "xyzzy", c, d])
        assert model.similarity(a, b) == pytest.approx(peer.similarity(a, b), abs=1e-6)
        np.testing.assert_array_equal(model[[a, b]], peer[[a, b]])
        np.testing.assert_array_equal(model.wv[a.upper()], peer[a])


def test_other_forms_of_a_query_equal_the_plain_ones(stored):
    ask = stored.most_similar
    assert ask({"cook": 2, "jump": -1}) == ask([("cook", 2)], ["jump"]) != ask(["cook", "jump"])
    assert ask(pd.Series(stored["cook"])) == ask(stored["cook"])
    for form in tuple, iter, np.array, pd.Series:
        assert ask(form(["cook", "jump"])) == ask(["cook", "jump"])


def test_without_topn_every_id_is_scored(stored):
    peer = stored.to_gensim()
    for query in "cook", ["cook", ("jump", -0.5)]:
        np.testing.assert_allclose(
            stored.most_similar(query, topn=None)[1:], peer.most_similar(query, topn=None), atol=1e-6
        )
    assert stored.most_similar("cook", topn=None, restrict_vocab=7).shape == (7,)


def test_gensims_other_methods_point_to_its_copy(stored):
    assert all(hasattr(KeyedVectors, name) and not hasattr(stored, name) for name in _ONLY_IN_GENSIM)
    with pytest.raises(AttributeError, match=r"to_gensim\(\)\.n_similarity"):
        stored.n_similarity(["cook"], ["boil"])


@pytest.mark.parametrize("wrong", [np.nan, b"cook", True, [["cook"]], pd.DataFrame({"cook": ["boil"]})])
def test_what_is_no_word_is_refused(stored, wrong):
    asks = stored.__getitem__, stored.vector, stored.contexts, stored.cooccurrence_table, stored.neighbors_table
    for ask in *asks, stored.plot, stored.doesnt_match, stored.encode:
        with pytest.raises(WordvecError) as caught:
            ask(wrong)
        assert not isinstance(caught.value, KeyError)


def test_close_spellings_are_sought_only_for_a_message_that_is_read(stored, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyError) as caught:
        patch.setattr("wordvec_tasks.query.words.explain_unknown", None)
        stored[np.str_("cookking")]
    copy = pickle.loads(pickle.dumps(caught.value))
    assert repr(copy) == repr(caught.value)
    assert copy.args[0].startswith("'cookking' not found in the vocabulary. Close spellings: cooking")


def test_an_index_is_an_id(model):
    assert model.vectors.shape == (len(model), model.vector_size)
    assert [model.key_to_index[word] for word in model.index_to_key] == list(range(len(model)))
    np.testing.assert_array_equal(model[model.index_to_key], model.vectors)
    np.testing.assert_array_equal(model[model.encode("cook jump")], model[["cook", "jump"]])
    assert model[[]].shape == (0, 20)
    assert 3 not in model


def test_the_calls_of_the_first_version_still_work(model):
    expected = model.most_similar("cook", topn=3)
    assert len(expected) == 3
    assert model.most_similar("cook", 3) == model.most_similar(word="cook", top=3) == expected


def test_computed_lists_continue_the_stored_ones(stored, analyzed):
    for word in stored.words[1:]:
        computed = stored.most_similar(word, 21)
        assert computed[:20] == stored.most_similar(word, 20) == analyzed.most_similar(word, 20)
    assert {word for word, _ in stored.most_similar("the", 999)} == {*stored.vocabulary[2:].query("count >= 5")["word"]}


def test_an_unknown_word_is_a_key_error_with_a_plain_message(model):
    for ask in model.__getitem__, model.most_similar, lambda word: model[["cook", word]]:
        with pytest.raises(KeyError) as caught:
            ask("cookking")
        assert isinstance(caught.value, WordvecError)
        assert str(caught.value).startswith("'cookking' not found in the vocabulary. Close spellings: cooking")
        assert "`guess=True` or `--guess`" in str(caught.value)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((), "empty"),
        ((np.ones(3),), "shape"),
        ((np.zeros(20),), "zeros"),
        ((np.full(20, np.nan),), "finite"),
        (([0.5, 0.2],), "NumPy vectors"),
        (("cook", 0), "at least 1"),
        (("cook", None, 2.5), "whole number"),
        ((pd.DataFrame({"cook": ["boil"]}),), "one of its columns"),
        ((np.array([["cook"] * 20]),), "NumPy vectors"),
    ],
)
def test_a_wrong_query_is_explained(stored, args, message):
    with pytest.raises(WordvecError, match=message):
        stored.most_similar(*args)


def test_to_gensim_is_a_whole_copy(stored, tmp_path, monkeypatch):
    keyed = stored.to_gensim()
    assert keyed.index_to_key == stored.words[1:]
    assert [keyed.get_vecattr("the", name) for name in ("id", "count")] == [1, 900]
    keyed.unit_normalize_all()
    keyed.save_word2vec_format(tmp_path / "vectors.txt")
    loaded = KeyedVectors.load_word2vec_format(tmp_path / "vectors.txt")
    assert loaded.similarity("cook", "boil") == pytest.approx(stored.similarity("cook", "boil"), abs=1e-6)
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(ImportError, match="pip install gensim"):
        stored.to_gensim()


def test_a_retired_id_keeps_its_row_and_is_never_an_answer(run, labelled, tmp_path):
    settings = {"vocabulary.extend": "latest", "vectors.dimensions": 20, "similarity.min_count": 0}
    text = "\n".join(labelled[0])
    run(f"{text}\n" + "zeppelin cook\n" * 20, settings, only=["similarity"])
    first = open_release(tmp_path / "artifacts")
    run(text, settings, only=["similarity"])
    model, id = open_release(tmp_path / "artifacts"), first.key_to_index["zeppelin"]

    assert (len(model), model.index_to_key[id]) == (len(first), "")
    assert not {"", "zeppelin"} & {*model, *model.key_to_index, *model.to_gensim().index_to_key}
    listed = [*model.most_similar("cook", 999), *model.most_similar(negative="cook", topn=999)]
    assert {word for word, _ in listed} == set(model.words) - {"", "UNK", "cook"}
    assert len(model.neighbors_table("cook", 999)) == len(model) - 3
    for ask in model.__getitem__, model.cooccurrence_table, model.neighbors_table, model.plot, model.contexts:
        for word in "", "zeppelin":
            with pytest.raises(KeyError):
                ask(word)
    with pytest.raises(KeyError, match="marks a retired id"):
        model[model.index_to_key]
    # The guesses are turned with the vectors, and so stay comparable too.
    assert np.dot(*(release.vector("cookings", guess=True) for release in (first, model))) > 0.9
