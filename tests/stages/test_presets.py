import numpy as np
import pytest

from wordvec_tasks import analyze, cosine

SENTENCE = "You say goodbye and I say hello."


@pytest.fixture(params=["in memory", "published"])
def textbook(request):
    if request.param == "in memory":
        return analyze(SENTENCE, "textbook")
    return request.getfixturevalue("build")(SENTENCE, preset="textbook")


def test_the_textbook_answers(textbook):
    assert textbook.words == ["you", "say", "goodbye", "and", "i", "hello", "."]
    assert textbook.encode(SENTENCE).tolist() == [0, 1, 2, 3, 4, 1, 5, 6]
    matrix = textbook.cooccurrence.toarray()
    assert (
        " ".join("".join(map(str, row)) for row in matrix) == "0100000 1010110 0101000 0010100 0101000 0100001 0000010"
    )
    assert cosine(matrix[0], matrix[4]) == pytest.approx(0.70710678)
    assert textbook.similarity("You", "I") == pytest.approx(0.70710678)
    nearest = [(word, round(score, 4)) for word, score in textbook.most_similar("say", 5)]
    assert nearest == [("and", 0.7071), (".", 0.5), ("you", 0), ("goodbye", 0), ("i", 0)]


def test_ids_and_word_maps_from_a_string():
    text = analyze(SENTENCE, "textbook")
    assert text.ids.tolist() == [0, 1, 2, 3, 4, 1, 5, 6]
    assert (text.word_to_id["hello"], text.id_to_word[2]) == (5, "goodbye")


def test_the_first_batch_of_word2vec_basic(build):
    text = "anarchism originated as a term of abuse first used against"
    release = build(text, {"skipgram.batch_size": 8}, preset="word2vec-basic")
    batch, labels = next(release.batches())
    assert (batch.shape, labels.shape, batch.dtype, labels.dtype) == ((8,), (8, 1), np.int32, np.int32)
    assert " ".join(release.decode(batch)) == "originated originated as as a a term term"
    assert " ".join(release.decode(labels[:, 0])) == "anarchism as originated a as term a of"
