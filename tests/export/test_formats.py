import csv
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordvec_tasks import analyze
from wordvec_tasks.export import training
from wordvec_tasks.export.formats import FORMATS
from wordvec_tasks.export.labels import labels

SECTIONS = "preprocess", "vocabulary", "cooccurrence", "vectors", "similarity"


def spelled(release):
    changed = {
        "no word": "no\\u0020word",
        "unit\x1fsep": f"unit\\u001fsep~{release.word_to_id['unit' + chr(31) + 'sep']}",
    }
    return [changed.get(word, word) for word in release.words]


@pytest.mark.parametrize(
    ("format", "options"), [("word2vec", {}), ("word2vec-binary", {"binary": True}), ("glove", {"no_header": True})]
)
# gensim leaves a file open when it counts the lines of one with no header.
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_gensim_reads_the_same_bits(release, tmp_path, format, options):
    (file,) = release.export(format, tmp_path / "vectors")
    peer = pytest.importorskip("gensim.models").KeyedVectors.load_word2vec_format(str(file), **options)
    assert peer.index_to_key == spelled(release)
    np.testing.assert_array_equal(peer.vectors, release.vectors)


@given(st.lists(st.text("a_ \t\n\r\0\x1f\x85\u2028\u3000\\u02~1", min_size=1), unique=True))
def test_labels_are_distinct_single_fields(words):
    found = labels(words)
    assert len(set(found)) == len(words)
    assert " ".join(found).split() == found
    assert all(
        label == word for word, label in zip(words, found, strict=True) if word.isprintable() and " " not in word
    )


def test_retired_ids_get_labels_of_their_own_without_a_warning(caplog):
    assert labels(["a", "", "<retired-3>", ""]) == ["a", "<retired-1>", "<retired-3>", "<retired-3>~3"]
    assert not caplog.text


def test_glove_records(release, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_RECORDS_AT_ONCE", 7)
    records, vocabulary = release.export("glove-cooccurrence", tmp_path / "glove")

    matrix = release.cooccurrence.tocoo()
    cells = zip(matrix.row + 1, matrix.col + 1, matrix.data, strict=True)
    assert list(struct.iter_unpack("<iid", records.read_bytes())) == list(cells)
    # The trainer counts lines, and then scans fields of at most 1,000 bytes.
    fields = re.findall(rb"\S{1,1000}", vocabulary.read_bytes())
    assert list(map(int, fields[1::2])) == release.counts.tolist()
    assert len(set(fields[::2])) == vocabulary.read_bytes().count(b"\n") == len(release.words)
    assert b"<unk>" not in fields
    assert fields[2 * release.id_of("北京")].decode() == "北京"


def test_projector(release, tmp_path):
    vectors, metadata, config = release.export("projector", tmp_path / "new" / "folder")

    np.testing.assert_array_equal(np.loadtxt(vectors, np.float32, delimiter="\t"), release.vectors)
    assert re.findall(r'_path: "(.*)"', config.read_text()) == [vectors.name, metadata.name]
    # The projector cuts at tabs and line ends, and a spreadsheet, which knows quotes, must see the same cells.
    lines = metadata.read_text("utf-8").splitlines()
    header, *rows = [line.split("\t") for line in lines]
    assert [header, *rows] == list(csv.reader(lines, "excel-tab"))
    active = {'"quoted', "=sum(1)", "-2+3", "@at"}
    assert header == ["word", "count"]
    assert [word for word, _ in rows] == [f"'{word}" if word in active else word for word in spelled(release)]
    assert [int(count) for _, count in rows] == release.counts.tolist()


def read_synonyms(file):
    """By the rules of Lucene's SolrSynonymParser: `#` starts a comment, and a backslash protects any character."""
    rules = {}
    for line in file.read_text("utf-8").splitlines():
        pieces = re.findall(r"=>|,|(?:\\.|(?!=>)[^,\\])+", line)
        assert not line.startswith("#")
        assert pieces[1::2] == ["=>"] + [","] * (len(pieces) // 2 - 1)
        word, *targets = (re.sub(r"\\(.)", r"\1", piece).strip() for piece in pieces[::2])
        rules[word] = targets
    return rules


def test_synonyms_hold_odd_words(release, tmp_path):
    rules = read_synonyms(*release.export("synonyms", tmp_path / "s.txt", top=30, min_score=-1))
    terms = {word.replace("_", " ") for word in release.words} - {"no word", "...", "-2+3", "unit\x1fsep"}
    assert set(rules) == terms
    assert all(targets[0] == word and set(targets) == terms for word, targets in rules.items())


def test_synonym_thresholds(release, tmp_path, caplog):
    near = release.most_similar("red", 3)

    def synonyms(**options):
        return read_synonyms(*release.export("synonyms", tmp_path / "s.txt", **options))

    assert set(synonyms()["red"]) - {"line"} == {"red", "green", "blue", "pink"}
    pairs = synonyms(top=1)
    assert pairs
    assert all(pairs[other] == [other, word] for word, other in pairs.values())
    assert synonyms(min_score=near[1][1])["red"] == ["red", near[0][0], near[1][0]]
    assert set(synonyms(min_count=150)) - {"line"} == {"red", "green", "blue", "pink"}
    assert synonyms(min_count=10**6) == {}
    assert "No word has a synonym" in caplog.text


def test_batches(release, tmp_path):
    (file,) = release.export("batches", tmp_path / "batches.npz")
    with np.load(file) as stored:
        for name, pieces in zip(["batch", "labels"], zip(*release.batches(), strict=True), strict=True):
            np.testing.assert_array_equal(stored[name], np.concatenate(pieces), strict=True)
        assert stored["batch_size"] == 128


@pytest.mark.parametrize("format", FORMATS)
def test_the_result_of_analyze_exports_as_a_release_does(release, tmp_path, format):
    documents = [line for file in release.settings.ingest.sources for line in Path(file).read_text("utf-8").split("\n")]
    shaping = {name: getattr(release.settings, name).model_dump(exclude_defaults=True) for name in SECTIONS}
    files = analyze(list(filter(None, documents)), overrides=shaping).export(format, tmp_path / "analyzed")
    stored = release.export(format, tmp_path / "stored")
    if format == "batches":  # Pairs are drawn shard by shard.
        with np.load(*files) as ours, np.load(*stored) as theirs:
            assert ours["labels"].shape == theirs["labels"].shape
    else:
        assert [file.read_bytes() for file in files] == [file.read_bytes() for file in stored]
