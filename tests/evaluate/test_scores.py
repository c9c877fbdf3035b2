import json

import numpy as np
import pytest

from wordvec_tasks import analyze
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.evaluate.benchmarks import Analogies, WordPairs, read_benchmark
from wordvec_tasks.evaluate.scores import evaluate


def keyed(words, vectors):
    peer = pytest.importorskip("gensim.models").KeyedVectors(vectors.shape[1])
    peer.add_vectors(words, vectors)
    return peer


@pytest.mark.parametrize("name", ["wordsim353.tsv", "simlex999.txt"])
def test_pairs_agree_with_gensim(name):
    file = pytest.importorskip("gensim.test.utils").datapath(name)
    benchmark, random = read_benchmark(file), np.random.default_rng(0)
    words = sorted({word.lower() for pair in benchmark.items for word in pair})[40:]
    words = [word.title() for word in words[::7]] + words
    vectors = random.normal(size=(len(words), 8)).astype(np.float32)

    ours = evaluate(words, vectors, benchmark)

    _, spearman, unknown = keyed(words, vectors).evaluate_word_pairs(file)
    assert ours.spearman == pytest.approx(spearman[0], abs=1e-6)
    assert ours.coverage == pytest.approx(1 - unknown / 100)
    assert 0 < ours.covered < ours.total


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Noisy analogies among more words than one tile holds, some of them unknown."""
    random = np.random.default_rng(1)
    vectors = random.normal(size=(5000, 24)).astype(np.float32)
    lines = []
    for section, ids in enumerate(random.permutation(5100)[:90].reshape(3, 15, 2)):
        known = ids[(ids < 5000).all(axis=1)]
        vectors[known[:, 1]] = (
            vectors[known[:, 0]] + random.normal(size=24) + random.normal(size=(len(known), 24)) / 1.4
        )
        lines += [f": s{section}", *(f"W{a} w{b} w{c} w{d}" for a, b in ids for c, d in ids if a != c)]
    file = tmp_path_factory.mktemp("analogies") / "questions.txt"
    file.write_text("\n".join([*lines, "w1 w2 w3 unheard"]))
    return [f"w{id}" for id in range(5000)], vectors, file


def test_3cosadd_agrees_with_gensim(planted):
    words, vectors, file = planted
    # Close forms in another case: they are right as answers, and barred as a question's own words.
    words, vectors = words + [word.upper() for word in words[::3]], np.vstack([vectors, vectors[::3] + 0.1])

    ours = evaluate(words, vectors, read_benchmark(file))

    accuracy, sections = keyed(words, vectors).evaluate_word_analogies(str(file))
    assert 0.1 < ours.cos_add == accuracy < 0.9
    assert ours.covered < ours.total == 631
    for section in sections[:-1]:
        right, covered = len(section["correct"]), len(section["correct"] + section["incorrect"])
        found = ours.sections[section["section"]]
        assert (found.covered, found.cos_add) == (covered, right / covered)


@pytest.mark.filterwarnings("ignore:Call to deprecated")
def test_3cosmul_agrees_with_gensim(planted):
    words, vectors, file = planted
    peer, benchmark = keyed(words, vectors), read_benchmark(file)
    questions = [[word.lower() for word in item] for item in benchmark.items]
    right = [
        peer.most_similar_cosmul([b, c], [a], topn=1)[0][0] == d
        for a, b, c, d in questions
        if all(word in peer for word in (a, b, c, d))
    ]
    ours = evaluate(words, vectors, benchmark)
    assert ours.cos_mul == sum(right) / len(right) != ours.cos_add


def test_nothing_to_score():
    words, vectors = ["a", "b", "c"], np.array([[0, 0], [1, 0], [1, 1]], np.float32)
    assert evaluate(words, vectors, WordPairs([("x", "y")], [1])).spearman is None
    assert evaluate(words, vectors, WordPairs([("a", "b"), ("a", "c")], [1, 2])).spearman is None
    assert evaluate(words, vectors, WordPairs([("a", "b"), ("b", "c")], [1, 2])).spearman == pytest.approx(1)
    assert evaluate(words, vectors, Analogies([("a", "b", "c", "x")], [""])).cos_add is None
    assert evaluate(words, vectors, Analogies([("a", "b", "c", "c")], [""])).cos_add == 0
    with pytest.raises(DataError, match="as many rows"):
        evaluate(words[1:], vectors, WordPairs([], []))


TEXT = "the cat drinks milk\nthe dog drinks milk\na car needs fuel\na bus needs fuel\nwe don't"


def test_a_model_reads_words_like_its_corpus_and_has_no_vector_for_unk(tmp_path):
    (tmp_path / "pairs.txt").write_text("ＣＡＴ dog 9\ncat bus 1\ndon’t we 2\nUNK cat 3\n", "utf-8")
    score = analyze(TEXT.splitlines()).evaluate(tmp_path / "pairs.txt")
    assert (score.covered, score.total) == (3, 4)


def test_command(build, wordvec, tmp_path):
    build(TEXT, only=["vectors"])
    (tmp_path / "pairs.csv").write_text("cat,dog,9\ncat,bus,1\ncat,emu,5\n")
    (tmp_path / "questions.txt").write_text(": needs\ncat milk car fuel\n: birds\nemu egg cat milk\n")

    pairs, analogies = json.loads(wordvec("evaluate", "pairs.csv", "questions.txt", "--json").stdout)
    assert (pairs["file"], pairs["kind"], pairs["covered"]) == ("pairs.csv", "pairs", 2)
    assert pairs["spearman"] == pytest.approx(1)
    assert (analogies["coverage"], analogies["sections"]["birds"]["cos_add"]) == (0.5, None)
    lines = wordvec("evaluate", "pairs.csv", "questions.txt").stdout.splitlines()
    assert lines[1].split() == ["pairs.csv", "2", "3", "0.6667", "1.0000"]
    assert lines[-1].split() == ["birds", "0", "1", "0.0000"]
