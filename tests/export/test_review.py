import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordvec_tasks import analyze
from wordvec_tasks.core.errors import DataError, SettingsError, TransientError
from wordvec_tasks.export import review
from wordvec_tasks.export.spreadsheet import as_text, from_text

ALL = {"top": 30, "min_score": -1}


def read(file):
    return list(csv.DictReader(io.StringIO(file.read_bytes().decode("utf-8-sig"), newline="")))


def save(file, rows, encoding="utf-8", **dialect):
    with file.open("w", encoding=encoding, newline="") as output:
        writer = csv.DictWriter(output, list(dict.fromkeys(name for row in rows for name in row)), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def pairs(rows):
    return [frozenset([from_text(row["word"]), from_text(row["synonym"])]) for row in rows]


@pytest.fixture(scope="module")
def small():
    return analyze("café bistro sofa couch new york nyc c cpp true real 3d solid 手机 电话")


def rules(release, decisions):
    (file,) = release.export("synonyms", decisions.with_name("rules.txt"), decisions=decisions)
    return file.read_text("utf-8").splitlines()


def test_the_table_has_each_pair_once_with_its_evidence_as_text(release, tmp_path):
    rows = read(*release.export("synonyms-review", tmp_path / "review.csv", **ALL))
    words = {word for pair in pairs(rows) for word in pair}
    assert len(set(pairs(rows))) == len(rows) == len(words) * (len(words) - 1) // 2
    assert {"=sum(1)", "@at", '"quoted', "北京"} <= words
    for row in rows:
        pair = from_text(row["word"]), from_text(row["synonym"])
        assert float(row["score"].rstrip("%")) == pytest.approx(100 * release.similarity(*pair), abs=0.51)
        assert [int(row["word count"]), int(row["synonym count"])] == [release.counts[release.id_of(w)] for w in pair]
        assert pair[0] in row["word example"] or pair[0] not in ("red", "@at", "北京")
        assert not [name for name, cell in row.items() if name != "score" and cell.startswith(tuple("=+-@"))]


@given(st.text("a1'=;- \"@", max_size=8) | st.sampled_from(["true", "'true", "mar1", "1e5", "'tis"]))
def test_text_comes_back_from_a_cell(text):
    assert from_text(as_text(text)) == text
    assert not any(part.lstrip('" ').startswith(tuple("=-@")) for part in as_text(text).split(";"))


def test_decisions_and_notes_outlast_the_table(release, tmp_path):
    table, decisions = tmp_path / "review.csv", tmp_path / "synonym-decisions.csv"
    rows = everything = read(*release.export("synonyms-review", table, **ALL))
    answers = [{("red", "blue"): "yes", ("red", "pink"): "no"}, {("=sum(1)", "new_york"): "Y"}]
    for round in answers:
        given = {frozenset(pair): answer for pair, answer in round.items()}
        filled = [row | {"decision": given.get(pair, "")} for row, pair in zip(rows, pairs(rows), strict=True)]
        filled[-1]["why"] = "ask Li"
        save(table, filled, delimiter=";")
        rows = read(*release.export("synonyms-review", table, **ALL))
    assert set(pairs(everything)) - set(pairs(rows)) == {frozenset(pair) for round in answers for pair in round}
    assert sorted(row["why"] for row in read(decisions)) == ["", "", "", "ask Li"]
    assert "example" not in decisions.read_text("utf-8")
    assert rules(release, decisions) == [
        "\\=sum(1) => \\=sum(1), new york",
        "blue => blue, red",
        "new york => new york, \\=sum(1)",
        "red => red, blue",
    ]


def test_a_word_that_lost_its_apostrophe_is_guarded_again(release, tmp_path):
    table, decisions = tmp_path / "review.csv", tmp_path / "synonym-decisions.csv"
    decisions.write_text("word,synonym,decision\nred,@at,no\n")
    for word in "=sum(1)", "'=sum(1)":
        table.write_text(f"word,synonym,decision\n{word},red,1\n")
        release.export("synonyms-review", table)
        assert [list(row.values()) for row in read(decisions)] == [["red", "'@at", "no"], ["'=sum(1)", "red", "1"]]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("word,synonym,decision\ncafé,bistro,yes\nsofa,couch,no", "utf-8"),
        ("Decision;Word;Synonym;;\r\nWAHR;Café;Bistro;;gut\r\nFALSCH;sofa;couch;;\r\n;;;;\r\n", "cp1252"),
        ('word\tsynonym\tdecision\r\n"bistro"\t"café"\t✓\r\n', "utf-16"),
        ("sep=;\nword;synonym;decision\ncafé;bistro; Accepted \n", "utf-8-sig"),
        ("\rword, synonym, decision\rcafé, bistro, 1\rsofa, couch\r", "utf-8"),
        ("word,synonym,decision\nsofa,couch,y\ncafé,bistro,n\ncouch,sofa,n\nbistro,café,y\n", "utf-8"),
        ("word,synonym,decision\ncafé,bistro,yes\nsofa,gone,yes\nc++,cpp,yes\nUNK,sofa,yes\nsofa,Sofa,yes\n", "utf-8"),
    ],
)
def test_decisions_are_read_as_people_save_them(small, tmp_path, text, encoding):
    (tmp_path / "d.csv").write_bytes(text.encode(encoding))
    assert rules(small, tmp_path / "d.csv") == ["bistro => bistro, café", "café => café, bistro"]


def test_chinese_phrases_and_what_spreadsheets_make_of_words(small, tmp_path):
    text = "word,synonym,decision,备注\n手机,电话,是,这两个词的意思一样\nNew York,nyc,是\nTRUE,real,是\n'3d,solid,是\n"
    (tmp_path / "d.csv").write_bytes(text.encode("gbk"))
    found = rules(small, tmp_path / "d.csv")
    assert {"手机 => 手机, 电话", "nyc => nyc, new york", "real => real, true", "3d => 3d, solid"} <= set(found)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"word,synonym,decision\nred,blue,yes\nred,pink,x\n", "row 3: the decision is not clear"),
        (b"word,synonym,decision\nred,,yes\n", "row 2: a decision needs"),
        (b'word,synonym,decision\n"red,blue,yes\nred,pink,yes\n', "quotation marks"),
        (b"my,own,file\n", "must name the columns"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00" + bytes(range(256)), "Save .* as CSV"),
    ],
)
def test_a_table_that_cannot_be_read_is_not_replaced(release, tmp_path, content, message):
    (tmp_path / "review.csv").write_bytes(content)
    with pytest.raises(DataError, match=message):
        release.export("synonyms-review", tmp_path / "review.csv")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"review.csv": content}


def test_a_table_that_is_saved_during_the_export_is_kept(release, tmp_path, monkeypatch):
    table = tmp_path / "review.csv"
    monkeypatch.setattr(review, "example_lines", lambda *_: table.write_text("saved") and {})
    with pytest.raises(TransientError, match="was saved"):
        release.export("synonyms-review", table)
    assert table.read_text() == "saved"


@pytest.mark.parametrize("format", ["synonyms", "synonyms-review"])
def test_the_decisions_are_never_the_target(release, tmp_path, format):
    with pytest.raises(SettingsError, match="file of decisions"):
        release.export(format, tmp_path / "d.csv", decisions=tmp_path / "d.csv")
