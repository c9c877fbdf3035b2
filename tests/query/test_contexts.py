import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordvec_tasks import analyze
from wordvec_tasks.query.contexts import example_lines

PIECES = ["cat", "Cat", "cats", "bobcat", "cat's", "dog", "İ", " ", " ", ", ", ". ", ",", "\n"]


def lines(model, word, **options):
    return [f"{found.before}[{found.match}]{found.after}" for found in model.contexts(word, **options)]


@settings(max_examples=15)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=6), st.booleans())
def test_each_document_that_holds_the_token_gives_its_line(texts, sentences):
    texts = [f"{text} end{number}" for number, text in enumerate([*texts, "cat"])]
    model = analyze(texts, overrides={"preprocess.sentences": sentences})
    expected = [" ".join(text.split()) for text in texts if "cat" in model.tokenize(text)]
    assert [found.line for found in model.contexts("CAT", 99, width=200)] == expected


@pytest.mark.parametrize(
    ("text", "word", "overrides", "expected"),
    [
        ("İ bobcats,Cat sat", "cat", {}, "İ bobcats,[Cat] sat"),
        ("a ｃａｔ sat", "cat", {}, "a [ｃａｔ] sat"),
        ("人民币属于人民。", "人民", {}, "人民币属于[人民]。"),
        ("這個，電腦", "电脑", {"preprocess.simplify_chinese": True}, "這個，[電腦]"),
        ("in New\nYork now", "new york", {"preprocess.dictionary": "terms.txt"}, "in [New York] now"),
        ("in New York a new day", "new", {"preprocess.dictionary": "terms.txt"}, "in New York a [new] day"),
        ("mail a@b.org today", "mail", {"preprocess.remove": r"\S+@\S+"}, "[mail] today"),
        ("Cat cat", "cat", {"preprocess.lowercase": False}, "Cat [cat]"),
        ("我/r 爱/v", "爱", {"preprocess.tags": "strip"}, "我/r [爱]/v"),
        ("a a a b b rare", "rare", {"vocabulary.size": 2}, "a a a b b [rare]"),
    ],
)
def test_the_word_is_marked_as_the_text_spells_it(text, word, overrides, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "terms.txt").write_text("new york\n")
    assert lines(analyze(text, overrides=overrides), word) == [expected]


def test_width_near_repeats_and_unknown_words():
    model = analyze(["red cat", "red cat", "wonderful big cat sat quietly, far from a dog", "a cat and dog"])
    assert lines(model, "cat", width=8, top=2) == ["red [cat]", "big [cat] sat"]
    assert lines(model, "cat", near="Dog", width=10) == ["a [cat] and dog"]
    assert lines(model, "red", near="dog") == []
    assert example_lines(model, ["dog", "red", "absent"], 6) == {"dog": "a dog", "red": "red cat"}
    for word, near in ("caat", None), ("red", "caat"):
        with pytest.raises(KeyError, match=r"'caat' not found in the corpus\. Close spellings: cat"):
            model.contexts(word, near=near)


def test_the_command_names_sources_across_parts(run, wordvec, small_shards):
    filler = "".join(f"line {number} of filler\n" for number in range(600))
    run({"a.txt": f"A needle here\n{filler}", "b.txt": f"{filler}the last Needle\n"}, only=["vocabulary"])
    assert wordvec("contexts", "needle").stdout == "in/a.txt         A needle here\nin/b.txt  the last Needle\n"
    assert json.loads(wordvec("contexts", "needle", "--near", "last", "--json").stdout) == [
        {"source": "in/b.txt", "before": "the last ", "match": "Needle", "after": ""}
    ]
