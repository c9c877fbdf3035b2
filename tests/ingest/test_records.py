import io
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest.json_records import JsonFile
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.settings import IngestSettings

TEXTS = ["the mill turns slowly", "rain fell on the barley", "we walked home"]
RECORDS = [{"id": number, "text": text} for number, text in enumerate(TEXTS)]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=40)
@given(st.lists(VALUES, max_size=5), st.integers(1, 60), st.sampled_from([None, 2]))
def test_streamed_json_equals_the_standard_parser(values, size, indent):
    content = json.dumps(values, indent=indent, ensure_ascii=False).encode()
    blocks = [content[start : start + size] for start in range(0, len(content), size)]
    assert list(JsonFile(blocks, Reading("a", 0, None, IngestSettings()))) == values


@pytest.mark.parametrize("orient", ["split", "index", "columns", "records", "values", "table"])
@pytest.mark.parametrize("index", [None, ["a", "b", "c"]])
@pytest.mark.parametrize("labels", [[7, 8, 9], ["good", "bad", "good"]])
def test_every_layout_of_pandas(texts_of, orient, index, labels):
    frame = pd.DataFrame({"label": labels, "text": TEXTS}, index=index)
    assert texts_of("a.json", frame.to_json(orient=orient)) == TEXTS


@pytest.mark.parametrize("name", ["a.json", "export"])
@pytest.mark.parametrize(
    "value",
    [
        {"about": "notes from a walk", "train": RECORDS[:1], "dev": [], "test": RECORDS[1:]},
        {"train": TEXTS[:2], "test": TEXTS[2:]},
        {f"note-{record['id']}": record for record in RECORDS},
        {"train": {"text": TEXTS[:2]}, "test": {"text": TEXTS[2:]}},
        {"data": [["good", text] for text in TEXTS], "columns": ["label", "text"]},
        dict(enumerate(TEXTS)),
        [{"text": float("nan")}, *({"score": float("inf")} | record for record in RECORDS)],
        [{"text": TEXTS[0] + "\ud83d"}, *RECORDS[1:]],
    ],
    ids=[
        "splits",
        "splits of texts",
        "records by id",
        "splits of columns",
        "rows",
        "texts by id",
        "NaN",
        "half an emoji",
    ],
)
def test_shapes_of_json(texts_of, name, value):
    assert texts_of(name, json.dumps(value)) == TEXTS


def test_one_split_can_be_named(texts_of):
    content = json.dumps({"train": RECORDS[:1], "test": RECORDS[1:]})
    assert texts_of("a.json", content, text_field="test.text") == TEXTS[1:]
    assert texts_of("a.json", content, text_field="text") == TEXTS


def test_the_parts_of_a_text_are_not_read_twice(texts_of):
    assert texts_of("a.json", json.dumps({"text": " ".join(TEXTS), "segments": RECORDS})) == [" ".join(TEXTS)]


def test_half_an_emoji_is_counted(stage, save):
    [artifact] = stage.run(save("a.jsonl", '{"text": "fine \\ud83dday"}\n'))
    assert (stage.texts(artifact), artifact.stats["dropped"]) == (["fine day"], {"half_character": 1})


@pytest.mark.parametrize("before", [3, 500])
def test_a_text_key_that_changes_is_followed_or_refused(texts_of, before):
    start = '{"text": "tea time"}\n' * before + '{"deleted": 4}\n' * 2
    assert texts_of("a.jsonl", start + '{"body": "no more"}\n')[before:] == ["no more"]
    assert texts_of("a.jsonl", start * 70 + '{"text": null, "body": "no more"}\n')[-1] == "no more"
    renamed = start + '{"said": "no more"}\n' * 2
    with pytest.raises(DataError, match=r"a\.jsonl.*'said'.*ingest\.text_field"):
        texts_of("a.jsonl", renamed)
    assert texts_of("a.jsonl", renamed, text_field="text") == ["tea time"] * before


@pytest.mark.parametrize("name", ["part_00", "a.json"])
def test_a_long_first_record_does_not_hide_json_lines(stage, save, name):
    texts = ["a long line\n" * 20_000, "short"]
    [artifact] = stage.run(save(name, "\n".join(json.dumps({"text": text}) for text in texts)))
    assert (stage.texts(artifact), artifact.stats["sources"][0]["format"]) == (texts, "jsonl")


def saved(table, writer=pq.ParquetWriter):
    file, table = io.BytesIO(), pa.table(table)
    with writer(file, table.schema) as opened:
        for batch in table.to_batches(2):
            opened.write_batch(batch)
    return file.getvalue()


def test_text_stored_as_bytes(texts_of):
    images = [b"\x89PNG\xff"] * 3
    assert texts_of("a.parquet", saved({"image": images, "said": [text.encode() for text in TEXTS]})) == TEXTS
    assert texts_of("a.parquet", saved({"post": [{"body": text.encode()} for text in TEXTS]})) == TEXTS
    chinese = saved({"text": [b"tea", "天气很好".encode("gbk")]})
    with pytest.raises(DataError, match=r"a\.parquet, row 2.*ingest\.encoding"):
        texts_of("a.parquet", chinese)
    assert texts_of("a.parquet", chinese, encoding="gbk") == ["tea", "天气很好"]


@pytest.mark.parametrize("writer", [pa.ipc.new_stream, pa.ipc.new_file])
@pytest.mark.parametrize("column", ["text", "said"])
def test_arrow(texts_of, writer, column):
    content = saved({"label": ["a", "b", "c", "d"], column: [*TEXTS, None]}, writer)
    assert texts_of("a.arrow", content) == TEXTS
    assert texts_of("b.arrow", saved({column: [text.split() for text in TEXTS]}, writer)) == TEXTS
    with pytest.raises(DataError, match="not readable Arrow"):
        texts_of("c.arrow", content[:-30])
