from collections import Counter

import naive
import numpy as np
import pytest
import regex
import topics
from hypothesis import given
from hypothesis import strategies as st

from wordvec_tasks import VectorSettings, word_vectors
from wordvec_tasks.stages.vectors import spellings, subwords
from wordvec_tasks.stages.vectors.embed import fit_vectors
from wordvec_tasks.stages.vectors.endings import Endings
from wordvec_tasks.stages.vectors.ngrams import ngrams_of
from wordvec_tasks.stages.vectors.subwords import add_subwords

SETTINGS = VectorSettings(dimensions=40)


def ngrams(word):
    marked = f"<{word}>"
    pieces = (marked[at : at + size] for size in range(1, 7) for at in range(len(marked) - size + 1))
    return [piece for piece in pieces if bool(regex.search(r"\p{Han}", piece)) == (len(piece) < 3)]


def ridge_regression(units, words, contexts, unknown):
    """The method of docs/vectors.md, on dense arrays: the words' new vectors, and the guesses for `unknown`."""
    held = [Counter([] if regex.search(r"\d", word) else ngrams(word)) for word in words]
    uses = sum(held, Counter())

    def features(counter):
        return np.array([counter[ngram] * uses[ngram] ** -spellings._RARITY for ngram in uses])

    known, trust = unit(np.array([features(counter) for counter in held])), contexts / (contexts + 60)
    table = np.linalg.solve(known.T * trust @ known + subwords._RIDGE * np.eye(len(uses)), known.T * trust @ units)
    fitted = known * (np.array(list(uses.values())) > 1) @ table
    guesses = np.array([features(Counter(ngrams(word))) for word in unknown]) @ table
    return unit(units + subwords.spelling_weights(contexts)[:, None] * fitted), unit(guesses)


def unit(rows):
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)


@pytest.fixture(scope="module")
def corpus():
    return topics.counted(topics.lines(1500))


@pytest.fixture(scope="module")
def fitted(corpus):
    return fit_vectors(corpus[1], SETTINGS, corpus[0], False, 0, None)


@given(st.lists(st.text("ab é\0漢字𠀀\ud800", max_size=9), max_size=5))
def test_hashes_tell_apart_just_the_naive_ngrams(words):
    holders, expected = {}, {}
    for owner, hash in zip(*ngrams_of(words), strict=True):
        holders.setdefault(hash, []).append(owner)
    for owner, word in enumerate(words):
        for ngram in ngrams(word):
            expected.setdefault(ngram, []).append(owner)
    assert sorted(holders.values()) == sorted(expected.values())


def test_the_hashes_that_releases_store_never_change():
    assert ngrams_of(["a", "漢"])[1].tolist() == [
        12441045951595119834,
        13096473340146000373,
        5158945223285746101,
        15957518982870898695,
    ]


@pytest.mark.parametrize("width", [3, 70])
def test_vectors_and_guesses_equal_a_dense_ridge_regression(width):
    words = ["walk", "walks", "walked", "talked", "talking", "a", "banana", "bananas", "b52", "b53", "walk2"]
    words += ["中国", "国家", "家", "中国人", "t恤"]
    unknown = ["walking", "ana", "国人", "talk99"]
    random = np.random.default_rng(0)
    vectors, contexts = random.normal(size=(len(words), width)).astype(np.float32), random.integers(1, 9000, len(words))
    expected, guesses = ridge_regression(unit(vectors), words, contexts, unknown)
    found, guesser = add_subwords(vectors, spellings.Spellings.of(words), contexts, 1, 2)
    np.testing.assert_allclose(found, expected, atol=1e-3)
    np.testing.assert_allclose(guesser.guess(unknown), guesses, atol=0.01)


def test_a_form_gets_its_endings_effect_and_a_base_takes_from_its_forms():
    stems, random = topics.stems(30), np.random.default_rng(0)
    # `-ing` replaces the `e`. `-ly` has too few pairs.
    words = [f"{stem}{ending}" for ending in ("e", "es", "ing") for stem in stems] + [f"{stems[0]}ely"]
    units = unit(random.normal(size=(91, 50)) + 0.5 * np.resize(random.normal(size=(30, 50)), (91, 50)))
    contexts, trust, expected = random.integers(1, 2000, 91), random.random(91), np.zeros((91, 50))
    for first in 30, 60:
        cosines = [units[first + n] @ units[n] for n in range(30)]
        related = [min(max(((cosine + sum(cosines) / 50) / 2 - 0.075) / 0.15, 0), 1) for cosine in cosines]
        assert {0, 1} < set(related)
        effect = 2 * sum(related[n] * (units[first + n] - units[n]) for n in range(30)) / (sum(related) + 20)
        for n in range(30):
            expected[first + n] = related[n] * effect
            need = 0.15 + 1.8 / (1 + (contexts[n] / 500) ** 2)
            expected[n] += related[n] * trust[first + n] * need * (units[first + n] - effect)
    found = Endings.of(words).additions(units.astype(np.float32), contexts, trust, 2)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_guess_lies_among_the_forms_of_its_stem(corpus, fitted):
    stems = topics.stems(120)[: topics.TOPICS]
    guesses = fitted.guesser.guess([f"un{stem}ly" for stem in stems] * 20)
    nearest = [corpus[0][id][:7] for id in (guesses @ fitted.vectors.T).argmax(axis=1)]
    assert nearest == stems * 20
    np.testing.assert_allclose(np.linalg.norm(guesses, axis=1), 1, atol=1e-5)
    assert not fitted.guesser.guess(["", "1987", "ωψχ"]).any()
    assert fitted.guesser.guess([]).shape == (0, 40)


@pytest.mark.parametrize("pattern", ["{:05}", "sku-{:04}x", "{}年"])
def test_shared_digits_add_nothing_to_a_vector(corpus, pattern):
    words = [word if id % 3 else pattern.format(id) for id, word in enumerate(corpus[0])]
    plain = SETTINGS.model_copy(update={"subwords": 0})
    on, off = (word_vectors(corpus[1], settings, words=words, has_unk=False) for settings in (SETTINGS, plain))
    np.testing.assert_allclose(on[::3], off[::3], atol=1e-6)
    assert np.abs(on[1::3] - off[1::3]).max(axis=1).min() > 1e-3


def test_the_guesser_is_smaller_than_the_vectors(fitted):
    assert 0.5 < sum(array.nbytes for array in fitted.guesser.arrays().values()) / fitted.vectors.nbytes < 0.85


def test_spelling_can_be_taken_out_again(corpus, monkeypatch):
    monkeypatch.setattr(subwords, "_LEAST_BYTES", 10**7)
    (words, counts), endings = corpus, Endings.of(corpus[0])
    # A form keeps what its ending added.
    ids = np.setdiff1d(np.arange(len(words)), endings.forms)
    assert np.isin(ids, endings.bases).any()
    fitted = fit_vectors(counts, SETTINGS, words, False, 0, None)
    plain = word_vectors(counts, SETTINGS.model_copy(update={"subwords": 0}), words=words)
    np.testing.assert_allclose(unit(fitted.guesser.without_spelling(fitted.vectors, words, ids)), plain[ids], atol=0.01)


def test_a_tiny_corpus_keeps_the_plain_svd_and_can_still_guess():
    words, counts = topics.counted(["the cats sat", "the dogs ran", "some cats purr"])
    fitted = fit_vectors(counts, VectorSettings(), words, False, 0, None)
    assert fitted.vectors.tobytes() == word_vectors(counts, VectorSettings(refinement=0, subwords=0)).tobytes()
    assert words[naive.cosines([*fitted.guesser.guess(["cat"]), *fitted.vectors])[0, 1:].argmax()] == "cats"
