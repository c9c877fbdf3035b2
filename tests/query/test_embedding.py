import pickle
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from wordvec_tasks import WordvecError, analyze, open_release
from wordvec_tasks.api.transformer import TextEmbedder

PIECES = ["the", "Cook", "jumping", "cookings", "sprinter", "1987", "ж", "\ud800", "厨房", " ", " ", ", ", "\n"]


def naive_embedding(model, text):
    total, weights = np.zeros(model.vector_size), 0
    for token in model.tokenize(text):
        id = model.word_to_id.get(token)
        count, vector = (model.counts[id], model[id]) if id else (0, model.embedder.guesser.guess([token])[0])
        if vector.any():
            weight = 1e-3 / (1e-3 + count / model.counts.sum())
            total, weights = total + weight * vector, weights + weight
    return total / (weights or 1)


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=10).map("".join), max_size=5))
def test_embed_equals_a_naive_mean(stored, texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wordvec_tasks.query.embedding._FEW_CHARACTERS", 20)
        patch.setattr("wordvec_tasks.query.embedding._CHARACTERS_PER_CORE", 25)
        found = stored.embed(texts)
    assert (found.shape, found.dtype) == ((len(texts), 20), np.float32)
    np.testing.assert_allclose(found.ravel(), np.ravel([naive_embedding(stored, text) for text in texts]), atol=1e-6)


def test_a_row_is_the_same_alone_and_among_many(labelled, tmp_path, monkeypatch):
    (tmp_path / "terms.txt").write_text("the cook\n")
    model = analyze(
        labelled[0][:60], overrides={"preprocess.sentences": True, "preprocess.dictionary": tmp_path / "terms.txt"}
    )
    texts = ["The cook. Boil it! Jump", "", "see the", "cook and the. Cook", "...", "mail"] * 3
    alone = np.concatenate([model.embed(text) for text in texts])
    monkeypatch.setattr("wordvec_tasks.query.embedding._FEW_CHARACTERS", 60)
    assert "the_cook" in model
    np.testing.assert_allclose(model.embed(texts), alone, atol=1e-6)


def test_every_form_of_texts_gives_a_row_each(model):
    texts = ["The cook, cookings", None, "jump"]
    expected = model.embed([text or "" for text in texts])
    assert expected.any(axis=1).tolist() == [True, False, True]
    series, lists = pd.Series(texts, index=[7, 3, 5]), [["The", "cook", ",", "", "cookings"], [], ("jump",)]
    for form in iter(texts), series, series.astype("string"), series.to_frame(), pa.array(texts), lists:
        np.testing.assert_allclose(model.embed(form), expected, atol=1e-6)
    np.testing.assert_array_equal(model.embed("jump"), expected[2:])
    for wrong in [3], [["a", 3]], {"a": "b"}, b"a", None, Path("a"), pd.DataFrame({"a": ["b"], "c": ["d"]}):
        with pytest.raises(WordvecError):
            model.embed(wrong)


def test_a_guess_lies_near_the_words_that_it_looks_like(model):
    np.testing.assert_array_equal(model.vector("Cook", guess=True), model["cook"])
    assert model.similarity("Sprinter", "sprint", guess=True) > model.similarity("sprinter", "boil", guess=True) + 0.3
    assert any(word.startswith("sprint") for word, _ in model.most_similar("sprinter", 3, guess=True))
    np.testing.assert_allclose(model.vector("cook-jump", guess=True), model[["cook", "jump"]].mean(axis=0))
    assert not model.vector("жжж", guess=True).any()
    for word, message in ("жжж", "no part of its spelling"), ("!", "settings remove it"):
        with pytest.raises(KeyError, match=message):
            model.most_similar(word, guess=True)


def test_without_subwords_a_guess_is_refused_and_embed_skips_the_word(labelled, tmp_path):
    with tarfile.open(Path(__file__).parent.parent / "release/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    old = open_release(next(tmp_path.rglob("latest")))
    for model in old, analyze(labelled[0][:30], overrides={"vectors.subwords": 0}):
        word = model.words[2]
        with pytest.raises(WordvecError, match="has no subwords"):
            model.vector(f"{word}x", guess=True)
        np.testing.assert_allclose(model.embed(f"{word} {word}x")[0], model[word], atol=1e-6)


def test_the_transformer_works_in_a_pipeline(stored, labelled):
    texts, topics = (column[:300] for column in labelled)
    for embedder in TextEmbedder(stored), TextEmbedder(overrides={"vectors.dimensions": 8}):
        assert cross_val_score(make_pipeline(embedder, LogisticRegression()), texts, topics, cv=2).min() > 0.95
        with pytest.raises(NotFittedError):
            embedder.transform(texts)
    columns = make_column_transformer((TextEmbedder(stored), ["text"])).set_output(transform="pandas")
    frame = pd.DataFrame({"text": texts, "topic": topics})
    np.testing.assert_array_equal(columns.fit_transform(frame), stored.embed(texts))
    with pytest.raises(WordvecError, match="not dict"):
        TextEmbedder({"vectors.dimensions": 8}).fit(texts)
    assert TextEmbedder(stored).fit_transform(iter(texts)).shape == (300, 20)


@pytest.mark.parametrize("kind", ["path", "stored", "analyzed"])
def test_a_pickled_transformer_keeps_its_vectors_and_holds_no_text(analyzed, labelled, tmp_path, kind):
    folder, texts = tmp_path / "space", ["cooking sprinter", "mail"]
    source = {"path": folder, "stored": analyzed.save(folder), "analyzed": analyzed}[kind]
    pickled = pickle.dumps(clone(TextEmbedder(source)).fit([]))
    shutil.rmtree(folder)
    loaded = pickle.loads(pickled)
    np.testing.assert_array_equal(loaded.transform(texts), analyzed.embed(texts))
    assert labelled[0][0].encode() not in pickled
    if kind != "path":
        np.testing.assert_array_equal(clone(loaded).fit_transform(texts), analyzed.embed(texts))
