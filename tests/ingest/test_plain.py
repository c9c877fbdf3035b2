import random
import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordvec_tasks.stages.ingest.plain import is_hard_wrapped, read_plain
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.streams import END, unix_line_ends

WORDS = ["a", "the", "miller", "carried", "sacks", "of", "barley", "down", "to", "river", "every", "morning"]


def sentences(count, shortest=4, longest=22):
    draw = random.Random(count)
    return [" ".join(draw.choices(WORDS, k=draw.randint(shortest, longest))).capitalize() + "." for _ in range(count)]


@given(st.lists(st.text("aé \t\r\n\u3000", max_size=6), max_size=8), st.sampled_from(["line", "paragraph", "file"]))
def test_documents_do_not_depend_on_where_blocks_end(pieces, mode):
    reading = Reading("a", 0, None, IngestSettings(document=mode))
    stream = b"".join(read_plain(b"", unix_line_ends(piece.encode() for piece in pieces), reading))
    text = re.sub("\r\r\n|\r\n?", "\n", "".join(pieces))
    expected = {"line": text.split("\n"), "paragraph": re.split(r"\n\s*\n", text), "file": [text]}[mode]
    assert stream.endswith(END)
    found = [document.decode().strip() for document in stream.split(END)]
    assert list(filter(None, found)) == list(filter(None, map(str.strip, expected)))


@pytest.mark.parametrize("width", [50, 72, 100])
@pytest.mark.parametrize("gap", ["\n\n", "\n \r\n\n"])
def test_wrapped_prose_is_read_by_paragraph(texts_of, width, gap):
    paragraphs = [textwrap.fill(" ".join(sentences(count)), width) for count in range(3, 9)]
    assert texts_of("a.txt", gap.join(paragraphs) + "\n") == paragraphs


def test_wrapped_chinese_is_prose():
    assert is_hard_wrapped(textwrap.fill("清晨的小路上没有行人，只有几只鸟在叫。" * 20, 35))


@pytest.mark.parametrize("indent", ["    ", "\t", "\u3000\u3000"])
def test_indents_part_wrapped_paragraphs_that_have_no_gaps(texts_of, indent):
    paragraphs = [textwrap.fill(" ".join(sentences(count)), 66) for count in range(2, 12)]
    assert texts_of("a.txt", f"\n{indent}".join(paragraphs)) == paragraphs


def test_a_hanging_indent_parts_nothing(texts_of):
    paragraphs = [textwrap.fill(" ".join(sentences(count)), 66, subsequent_indent="  ") for count in range(20, 26)]
    assert texts_of("a.txt", "\n\n".join(paragraphs)) == paragraphs


def test_a_long_table_of_contents_does_not_hide_the_prose():
    assert is_hard_wrapped("Chapter the next\n" * 400 + textwrap.fill(" ".join(sentences(300)), 70))


def test_doubled_returns_end_one_line(texts_of):
    paragraph = textwrap.fill(" ".join(sentences(20)), 70)
    assert texts_of("a.txt", paragraph.replace("\n", "\r\r\n")) == [paragraph]


def test_wrapping_cuts_no_chinese_word_and_joins_no_segmented_ones(texts_of):
    unspaced = "清晨的小路上没有行人。只有几只鸟在叫" * 9000
    assert texts_of("a.txt", textwrap.fill(unspaced, 36)) == [unspaced]
    segmented = textwrap.fill("清晨 的 小路 上 没有 行人 只有 几 只 鸟 在 叫。 " * 40, 36)
    assert texts_of("b.txt", segmented) == [segmented]


@pytest.mark.parametrize(
    "lines",
    [
        sentences(200),
        sentences(200, 12, 12),
        [line.lower().rstrip(".") for line in sentences(200)],
        [line.lower().rstrip(".") for line in sentences(200, 12, 12)],
        [line.lower().rstrip(".") + "\n" * (n % 7 == 0) for n, line in enumerate(sentences(200))],
        [line.rstrip(".") + "\n" * (n % 4 == 0) for n, line in enumerate(sentences(200, 9, 9))],
        [line.lower() + "\tgood" for line in sentences(200, 12, 12)],
        ["鸟" * (8 + n % 15) + "\n" * (n % 7 == 0) for n in range(200)],
    ],
    ids=["sentences", "even sentences", "tokens", "even tokens", "tokens with gaps", "verse", "labelled", "Chinese"],
)
def test_a_sentence_on_each_line_is_not_prose(lines):
    assert not is_hard_wrapped("\n".join(lines))


def test_only_line_feeds_and_returns_end_lines(texts_of):
    assert texts_of("a.txt", "a\u2028b\x85c\fd\re\r\nf") == ["a\u2028b\x85c\fd", "e", "f"]


@pytest.mark.parametrize("title", ["", "MILL PAYS DIVIDEND\n"])
@pytest.mark.parametrize("indent", ["", "  "])
@pytest.mark.parametrize("count", range(2, 8))
def test_short_wrapped_stories_are_judged_like_long_ones(title, indent, count):
    paragraphs = [
        textwrap.fill(sentence, 62, initial_indent=indent + "    " * bool(number), subsequent_indent=indent)
        for number, sentence in enumerate(sentences(count, 14, 24))
    ]
    assert is_hard_wrapped(title + paragraphs[0])
    assert is_hard_wrapped(title + "\n".join([*paragraphs, f"{indent}    It gave no reason."]))


@pytest.mark.parametrize("count", range(2, 12))
def test_a_few_sentences_or_lines_of_tokens_are_not_prose(count):
    assert not is_hard_wrapped("\n".join(sentences(count, 9, 12)))
    assert not is_hard_wrapped("\n".join(line.lower().rstrip(".") for line in sentences(count, 9, 12)))


@pytest.mark.parametrize("copies", [200, 100_000])
@pytest.mark.parametrize(("name", "form"), [("a.txt", "one\n{}\ntwo"), ("a.csv", "text\none\n{}\ntwo")])
def test_a_token_that_fills_a_row_is_dropped_and_counted(small_parts, stage, save, name, form, copies):
    [artifact] = stage.run(save(name, form.format("see " + "QUJD" * copies + " here")))
    assert " ".join(stage.texts(artifact)).split() == ["one", "see", "here", "two"]
    assert (artifact.stats["documents"], artifact.stats["dropped"]) == (3, {"long_token": 1})


def test_chinese_with_no_punctuation_is_cut_but_not_lost(small_parts, texts_of):
    assert "".join(texts_of("a.txt", "山高水长" * 500)) == "山高水长" * 500
