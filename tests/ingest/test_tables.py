import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wordvec_tasks import IngestSettings, read_documents
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits

TEXTS = ["warm bread, cold milk", 'she said "soon"', "null", "NaN", "0042", "first\nsecond", "早上好"]


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, **options)
    return file.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("above", [[], [["Shop notes"], []], [["Shop notes", "", ""], ["Made", "today", ""]]])
@pytest.mark.parametrize("name", [" Text ", "utterance"])
def test_cells_stay_text_in_any_dialect(texts_of, delimiter, quoting, above, name):
    file = io.StringIO()
    rows = [*above, ["id", name, "stars"], *([n, text, "4,5"] for n, text in enumerate(TEXTS))]
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert texts_of("a.csv", file.getvalue().encode("utf-8-sig")) == TEXTS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "sep=;\nid;text\n1;tea, please\n2;no more\n"),
        ("a.csv", "text\ntea, please\nno more\n"),
        ("a.csv", '"tea, please"\nno more\n'),
        ("a.csv", '1,"tea, please"\n2,no more\n'),
        ("a.csv", 'id, text\n1, "tea, please",\nid, text\n2, no more,\nEnd\n'),
        ("a.csv", ',Review\n0,"tea, please"\n1,no more\n'),
        ("a.tsv", "yes\ttea, please\nyes\tno more\n"),
        ("a.txt", "id\ttext\r\n1\ttea, please\r\n2\tno more\r\n".encode("utf-16")),
        ("a.jsonl", '{"text": "tea, please", "n": NaN}\n\n{"text": NaN}\n{}\n\ufeff{"text": "no more"}'),
        ("a.jsonl", '{"tokens": ["tea,", "please"], "id": 1}\n{"tokens": ["no", "more"], "id": 2}\n'),
        ("a.jsonl", '{"post": {"body": "tea, please"}, "by": "Jo Lee"}\n{"post": {"body": "no more"}}\n'),
        ("a.jsonl", '[\n{"text": "tea, please"},\n{"text": "no more"}]'),
        ("a.json", '{"text": "tea, please"}\n{"text": "no more"}\n'),
        ("a.json", '{\n"text": "tea, please"\n}\n{\n"text": "no more"\n}'),
        ("a.json", '["tea, please", null, "no more"]'),
        ("a.json", '{"version": 2, "rows": [{"text": "tea, please"}, {"text": "no more"}]}'),
        ("export", '{"text": "tea, please"}\n{"text": "no more"}\n'),
        ("a.parquet", parquet({"id": [1, 2, 3], "said": ["tea, please", None, "no more"]}, row_group_size=2)),
        ("a.parquet", parquet({"text": pa.array(["tea, please", "no more"]).dictionary_encode()})),
        ("a.parquet", parquet({"post": [{"body": "tea, please"}, {"body": "no more"}]})),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 10 else "",
)
def test_shapes_of_tables(texts_of, name, content):
    assert texts_of(name, content) == ["tea, please", "no more"]


def test_quotation_marks_in_a_bare_tsv_are_text(texts_of):
    assert texts_of("a.tsv", 'id\ttext\n1\t"Run" he said\n2\t"never closed\n3\tend\n') == [
        '"Run" he said',
        '"never closed',
        "end",
    ]


def test_records_longer_than_a_block(texts_of):
    texts = ["ü long " * 40_000, "short", "again " * 30_000]
    records = [{"text": text} for text in texts]
    assert texts_of("a.json", json.dumps(records)) == texts
    assert texts_of("b.json", "\n".join(map(json.dumps, records))) == texts
    assert texts_of("a.csv", "id,text\n" + "".join(f'1,"{text}"\n' for text in texts)) == texts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "question,answer\nis it far,not very far\n"),
        ("a.jsonl", '{"question": "is it far", "answer": "not very far"}\n'),
        ("a.parquet", parquet({"question": ["is it far"], "answer": ["not very far"]})),
    ],
    ids=["csv", "jsonl", "parquet"],
)
def test_an_unclear_or_absent_field_names_the_candidates(texts_of, name, content):
    for field in (None, "reply"):
        with pytest.raises(DataError, match=r"(?=.*ingest\.text_field).*'question', 'answer'"):
            texts_of(name, content, text_field=field)
    assert texts_of(name, content, text_field="Answer") == ["not very far"]


def test_a_given_key_may_first_appear_late(texts_of):
    assert texts_of("a.jsonl", '{"id": 1}\n' * 500 + '{"note": "at last"}\n', text_field="note") == ["at last"]


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.jsonl", '{"text": "good"}\n\n{"text": "ba\n', "line 3"),
        ("a.jsonl", '{"text": "good"}\n' + "[" * 100_000, "line 2"),
        ("a.csv", "id,text\n1,good\n2,bad, very\n", "line 3"),
        ("a.csv", 'id,text\n1,good\n2,"open\n', "line 3"),
    ],
    ids=["cut", "deep", "ragged", "open quote"],
)
def test_a_bad_record_is_refused_or_listed(stage, save, name, content, place):
    path = save(name, content)
    with pytest.raises(DataError, match=f"{name}, {place}"):
        stage.run(path)
    [artifact] = stage.run(path, on_error="skip")
    assert stage.texts(artifact) == ["good"]
    assert artifact.stats["dropped"] == {"bad_record": 1}
    assert [notice["name"] for notice in artifact.stats["skipped"]] == [f"{name}, {place}"]


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.json", '[{"text": "cut"}, {"te', "not valid JSON"),
        ("a.json", "[" + "9" * 5000 + ", 1]", "not valid JSON"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.json", '["' + "a " * 200_000 + '"]', "longer than"),
        ("a.jsonl", '"' + "a " * 200_000 + '"', "longer than"),
        ("a.csv", "id,text\n" + '"\n",' * 100_000, "longer than"),
        ("a.parquet", parquet({"text": ["a " * 200_000]}), "longer than"),
        ("a.parquet", parquet({"text": ["cut"]})[:-9], "not readable Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_files_past_a_limit_or_cut_off_are_refused(texts_of, monkeypatch, name, content, problem):
    monkeypatch.setattr(limits, "RECORD_BYTES", 200_000)
    with pytest.raises(DataError, match=problem):
        texts_of(name, content)


def test_parquet_that_lost_rows_is_refused(texts_of):
    whole = parquet({"text": ["word"] * 37})
    # The footer's row counts are Thrift fields of this form; the first is the file's own.
    start = whole.index(b"\x16\x4a", len(whole) - 8 - int.from_bytes(whole[-8:-4], "little"))
    with pytest.raises(DataError, match="footer"):
        texts_of("a.parquet", whole[:start] + b"\x16\x4c" + whole[start + 2 :])


def test_dropped_rows_are_counted(stage, save):
    [artifact] = stage.run(save("a.csv", "Title\nid,text\n1,kept\n2, \n3,\nid,text\nTotal\n"))
    assert artifact.stats["dropped"] == {"empty": 2, "no_text_field": 1, "repeated_header": 1, "title_row": 1}
    assert artifact.stats["documents"] == 1


SENTENCES = ["we came, we ate", "it rained, so we left", "no bus, no train"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "\n".join(SENTENCES)),
        ("a.csv", "\n".join(["Answers", *SENTENCES])),
        ("a.csv", ",0\n" + "".join(f'{row},"{text}"\n' for row, text in enumerate(SENTENCES))),
        ("export", "id,text\n" + "".join(f'{row},"{text}"\n' for row, text in enumerate(SENTENCES))),
        ("export", json.dumps([{"text": text} for text in SENTENCES], indent=2)),
        ("a.json", json.dumps({"id": [1, 2, 3], "text": SENTENCES})),
        ("a.json", json.dumps({"id": dict(enumerate([7, 8, 9])), "text": dict(enumerate(SENTENCES))})),
        ("a.json", json.dumps(list(enumerate(SENTENCES)))),
    ],
)
def test_tables_of_other_shapes_keep_each_text_whole_and_apart(texts_of, name, content):
    assert texts_of(name, content) == SENTENCES


def test_a_list_of_chinese_words_is_one_text(texts_of):
    assert texts_of("a.json", json.dumps({"words": ["今天", "天气", "晴朗"]})) == ["今天 天气 晴朗"]


def test_prose_around_a_guessed_table_is_kept(texts_of):
    content = "Songs of the mill\n" + "".join(f"{n}\tthe wheel turns\n" for n in range(300)) + "301\nHere it ends.\n"
    assert texts_of("a.txt", content) == ["Songs of the mill", *["the wheel turns"] * 300, "Here it ends."]


def test_the_notice_of_a_skipped_file_quotes_nothing_from_it(save):
    path = save("a.jsonl", """{"Ann Private": "a few words here", "O'Hara": "some more words here"}\n""")
    with pytest.warns(UserWarning, match=r"cannot tell which field holds the text \(…, …\)"):
        read_documents(path, IngestSettings(on_error="skip"))
