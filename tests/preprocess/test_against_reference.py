from collections import Counter
from itertools import groupby, pairwise, product
from random import Random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from preprocess.reference import Reference

from wordvec_tasks.compute.numbering import number_words
from wordvec_tasks.stages.preprocess.interning import GAP, RUN, intern
from wordvec_tasks.stages.preprocess.lexicon import Lexicon
from wordvec_tasks.stages.preprocess.rules import split_text
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.texts import split_texts
from wordvec_tasks.stages.preprocess.tokenize import Tokenization

SPACED = "a B new York new_york the c++ don’t U.S. Mr. 3 000 www. http:// x@y.org &amp; &#10; &nbsp; cafÃ© é ΟΔΟΣ"
DAMAGED = ["&nbsp", "İ", "\x1b[1m", "-\n", "我 的 蓝莓云盘 "]
CHINESE = "我们 喜歡 音乐 蓝莓 云盘 U盘 马克·吐温 。 ， ” /n /NP ＡＢ"
PIECES = [
    *SPACED.split(),
    *CHINESE.split(),
    *DAMAGED,
    *" " * 10,
    *".,'!?&;@:/_-+()\n\r\t\0\x1f\xa0\xad\u0301\u200d\u2029\u3000",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.sampled_from(PIECES) | st.text(max_size=2), max_size=25).map("".join)
ASCII_TEXTS = st.text("aB01 .,'!?&#;@:/w_-+\0\x7f", max_size=30)
SETTINGS = st.builds(
    PreprocessSettings,
    tokenizer=st.sampled_from(["words", "words", "whitespace"]),
    lowercase=st.booleans(),
    punctuation=st.sampled_from(["drop", "keep"]),
    sentences=st.booleans(),
    tags=st.sampled_from(["none", "none", "none", "strip", "keep"]),
    remove=st.sampled_from([(), (r"\d+", "^a")]),
    simplify_chinese=st.booleans(),
    chinese=st.sampled_from(["auto", "auto", "raw", "segmented"]),
    join_broken_words=st.booleans(),
    edition=st.sampled_from([2, 2, 1]),
)
LEXICONS = st.sampled_from(
    [Lexicon(), Lexicon(("the", "我们", "B a"), ("new York", "a_a", "a a B", "c++", "蓝莓云盘", "马克·吐温", "++"))]
)


def documents_of(texts):
    """Documents, each a list of rows, with a flag on the rows that start a new row group."""
    return st.lists(st.lists(st.tuples(texts, st.booleans()), min_size=1, max_size=5), max_size=4)


def check(documents, settings, lexicon, workers):
    groups = [[]]
    for number, rows in enumerate(documents):
        for text, starts_group in rows:
            if starts_group:
                groups.append([])
            groups[-1].append({"document": number, "text": text})
    schema = pa.schema({"document": pa.int32(), "text": pa.string()})
    tokenization = Tokenization(settings, lexicon)
    tables = tokenization.run([pa.Table.from_pylist(rows, schema) for rows in groups], np.empty(0, np.int32), workers)
    rows = [row for table in tables for row in table.to_pylist()]
    actual = [
        (number, [token for row in same for token in row["tokens"]])
        for number, same in groupby(rows, lambda row: row["document"])
    ]

    reference = Reference(settings, lexicon)
    sentences = [reference.sentences([text for text, _ in rows]) for rows in documents]
    expected = [(number, tokens) for number, found in enumerate(sentences) for tokens in found]
    if settings.sentences:
        expected = list(enumerate(tokens for _, tokens in expected))
    assert actual == expected

    counts = Counter(token for _, tokens in expected for token in tokens)
    assert [(row["word"], row["count"]) for row in tokenization.words().to_pylist()] == list(counts.items())
    stats = tokenization.stats()
    assert (stats["documents"], stats["tokens"]) == (len(expected), counts.total())
    assert stats["dropped"].get("wordless_documents", 0) == sentences.count([])


@hypothesis_settings(max_examples=250)
@given(documents_of(TEXTS | ASCII_TEXTS | st.text()), SETTINGS, LEXICONS, st.integers(1, 3))
def test_tokens_and_counts_equal_the_reference(documents, settings, lexicon, workers):
    check(documents, settings, lexicon, workers)


@hypothesis_settings(max_examples=120)
@given(
    documents_of(st.lists(st.sampled_from(["a", "a", "b", "b/n", "a!", ","]), max_size=4).map(" ".join)),
    SETTINGS,
    st.lists(st.lists(st.sampled_from("ab"), min_size=2, max_size=4).map(" ".join), min_size=1, max_size=3),
)
def test_overlapping_phrases_equal_the_reference_wherever_rows_are_cut(documents, settings, phrases):
    check(documents, settings, Lexicon(dictionary=tuple(phrases)), workers=1)


@hypothesis_settings(max_examples=150)
@given(st.lists(TEXTS | st.text(), max_size=4), SETTINGS, LEXICONS)
def test_queries_are_split_like_the_reference(texts, settings, lexicon):
    reference = Reference(settings, lexicon)
    expected = [[token for tokens in reference.sentences([text]) for token in tokens] for text in texts]
    assert [split_text(text, settings, lexicon) for text in texts] == expected
    offsets, ids, words = split_texts(texts, settings, lexicon)
    assert [[words[id] for id in ids[start:end]] for start, end in pairwise(offsets)] == expected
    assert sorted(words) == sorted({token for tokens in expected for token in tokens})


@pytest.mark.parametrize(
    "pieces",
    [
        "http:// ftp:// 1a:// www. WWW. a é 好 @ x.org . , ; ! ( ) / - + _ ' *",
        "Dr etc I J e.g u . . . ! ? 。 ” ) ' 好 3 x",
        "& & amp; amp ; # 38 x41 lt nbsp eacute not a =",
        "我们 音乐 的 臺灣 關係 蓝莓云盘 蓝莓云盘 𠀀 http://a U.S 1 000 . / \t "
        "， 。 ！ ？ 、 ； ： “ ” （ ） 《 》 【 】 … , ! ?",
        "我 的 音乐 蓝莓云盘 \t \t \t \t / ， a \n",
        "dis cus in well the and X Ab 1 / - - -\n -\n -\n -\r\n \xad\n \u2010\n ¬\n \n",
        "\x1b \x1b[ \x1b[ \x1b] \x1b( \x1b\\ \a 1 ; ? ! m m K H B a \b _",
    ],
    ids=["links", "sentences", "entities", "clauses", "segmented", "hyphens", "terminal"],
)
def test_each_shape_equals_the_reference(pieces):
    settings, random = PreprocessSettings(sentences=True, punctuation="keep", lowercase=False), Random(0)
    texts = ["".join(random.choices([*pieces.split(" "), " "], k=random.randint(1, 9))) for _ in range(1000)]
    check([[(text, False)] for text in texts], settings, Lexicon(), workers=1)


def test_every_short_chunk_of_letters_digits_and_joiners_equals_the_reference():
    text = " ".join("".join(chunk) for chunk in product("a1.'_ ", repeat=5)) + " 1,000 a,000 1,a"
    settings = PreprocessSettings(punctuation="keep")
    check([[(text, False)]], settings, Lexicon(), workers=1)
    _, ids, words = split_texts([text], settings)
    assert [words[id] for id in ids] == split_text(text, settings)


def test_pieces_that_differ_in_one_byte_get_different_ids():
    pieces = ["x" * place + mark + "x" * rest for place in range(26) for rest in range(26) for mark in "xy\0"]
    kinds = np.full(256, RUN, np.uint8)
    kinds[ord(" ")] = GAP
    rows = intern(pa.array(["left out", " ".join(pieces), "", " ".join(pieces)]).slice(1), kinds)
    assert rows.words.to_pylist() == list(dict.fromkeys(pieces))
    assert rows.words.take(rows.ids).to_pylist() == pieces * 2
    assert rows.offsets.tolist() == [0, len(pieces), len(pieces), 2 * len(pieces)]


def test_pieces_keep_their_ids_while_the_table_grows():
    random = Random(0)
    pieces = [f"{random.getrandbits(random.choice([12, 16, 64])):x}" for _ in range(30_000)] + ["y" * 5000] * 2
    kinds = np.full(256, RUN, np.uint8)
    rows = intern(pa.array(pieces), kinds)
    assert rows.words.to_pylist() == list(dict.fromkeys(pieces))
    assert rows.words.take(rows.ids).to_pylist() == pieces
    assert rows.offsets.tolist() == list(range(len(pieces) + 1))


@given(st.lists(st.text("ab\0é", max_size=14)), st.integers(0, 2), st.sampled_from([pa.string(), pa.large_string()]))
def test_words_are_numbered_like_arrow(words, skipped, kind):
    words = pa.array(words * 40, kind).slice(min(skipped, len(words)))
    ids, distinct = number_words(words)
    assert (ids.tolist(), distinct) == (words.dictionary_encode().indices.to_pylist(), words.unique())
