import hashlib
import random
from itertools import groupby

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wordvec_tasks.core.errors import DataError, StaleListingError, TransientError
from wordvec_tasks.stages.ingest import limits, snapshot
from wordvec_tasks.stages.ingest.documents import documents_table, read_documents
from wordvec_tasks.stages.ingest.parts import SCHEMA
from wordvec_tasks.stages.ingest.reader import Reader
from wordvec_tasks.stages.ingest.task import find_cached, preview


def lines(count, seed=0):
    draw = random.Random(seed)
    return [f"item {draw.random()} and the same long ending" for _ in range(count)]


def joined(table):
    rows = zip(table["document"].to_pylist(), table["text"].to_pylist(), strict=True)
    documents = [(number, "".join(text for _, text in group)) for number, group in groupby(rows, lambda row: row[0])]
    assert [number for number, _ in documents] == list(range(len(documents)))
    return [text for _, text in documents]


def test_a_part_and_its_statistics(stage, save):
    save("in/a.txt", "one\n \ntwo\n")
    [artifact] = stage.run(save("in/b.csv", "Text\nthree\n").parent)
    [table] = stage.tables(artifact)
    assert table.schema == SCHEMA
    assert table.to_pydict() == {
        "document": [0, 1, 2],
        "source": ["in/a.txt", "in/a.txt", "in/b.csv"],
        "text": ["one", "two", "three"],
    }
    assert artifact.stats["sources"][1] == {
        "name": "in/b.csv",
        "sha256": hashlib.sha256(b"Text\nthree\n").hexdigest(),
        "bytes": 11,
        "format": "csv",
        "encoding": "utf-8",
        "document": "row",
        "text_field": "Text",
        "documents": 1,
    }
    assert (artifact.stats["documents"], artifact.stats["dropped"]) == (3, {"empty": 1})


PIECES = st.tuples(st.sampled_from(["ab ", "好，", " ", "x. y"]), st.sampled_from([0, 1, 40, 200, 900, 5000]))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(PIECES, max_size=5), min_size=1, max_size=3))
def test_documents_survive_any_cut_into_rows_and_parts(small_parts, stage, save, files):
    files = [[piece * copies for piece, copies in file] for file in files]
    paths = [save(f"{n}.txt", "\n".join(file)) for n, file in enumerate(files)]
    expected = [list(filter(str.strip, file)) for file in files]
    flat = [text for file in expected for text in file]
    [artifact] = stage.run(paths, document="line")
    assert [text for table in stage.tables(artifact) for text in joined(table)] == flat
    assert [source["documents"] for source in artifact.stats["sources"]] == list(map(len, expected))
    assert all(len(text.encode()) <= limits.ROW_BYTES for text in stage.texts(artifact))
    assert joined(read_documents(paths, stage.settings)) == flat
    assert joined(documents_table(text for file in files for text in file)) == flat


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("a b. c d\ne f ", "\n"),
        ("a b. c d e ", ". "),
        ("abc，de ", " "),
        ("你好，再见。早", "。"),
        ("你好，再见", "，"),
    ],
)
def test_rows_end_at_the_best_break(small_parts, text, ending):
    *rows, _ = documents_table(text * 300)["text"].to_pylist()
    assert rows
    assert all(row.endswith(ending) for row in rows)


def test_endless_tokens_and_documents_are_refused(small_parts, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 5000)
    with pytest.raises(DataError, match="too long for a token"):
        documents_table("x" * 600)
    with pytest.raises(DataError, match="document of more than"):
        documents_table("x " * 3000)
    assert documents_table(["x " * 2000] * 3).num_rows > 3


def test_an_edit_or_append_rebuilds_few_parts_and_equals_a_cold_build(small_parts, stage, new_stage, save):
    text = lines(3000)
    [first] = stage.run(save("a.txt", "\n".join(text)))
    assert first.built == len(first.files) > 30
    for edited in ([*text, "one more"], ["a new start", *text], text[:1500] + text[1502:]):
        path = save("a.txt", "\n".join(edited))
        [warm], [cold] = stage.run(path), new_stage(workers=1).run(path)
        assert 1 <= warm.built <= 3
        assert (warm.files, warm.stats, warm.built + warm.cached) == (cold.files, cold.stats, cold.built)


def test_a_long_document_counts_as_cached_when_another_changes(small_parts, stage, save):
    stage.run(save("a.txt", "long " * 3000 + "\nold"))
    [again] = stage.run(save("a.txt", "long " * 3000 + "\nnew"))
    assert (again.built, again.cached) == (1, 1)


@pytest.mark.parametrize("content", ["some text", "\n"])
def test_a_rerun_builds_nothing_wherever_the_files_lie(stage, save, content):
    [first] = stage.run(save("here/a.txt", content))
    [again] = stage.run(save("there/a.txt", content))
    assert (again.built, again.files, again.stats) == (0, first.files, first.stats)


def test_settled_files_are_not_read_again(stage, save, monkeypatch):
    monkeypatch.setattr(snapshot, "is_settled", lambda stamp: True)
    path = save("a.txt", "text")
    stage.run(path)
    monkeypatch.delattr(snapshot.Snapshot, "open")
    assert stage.run(path)[0].cached == 1


def test_a_same_size_edit_and_a_lost_part_are_seen(stage, save):
    stage.run(save("a.txt", "cat"))
    path = save("a.txt", "dog")
    stage.runtime.store.path(stage.run(path)[0]["00000"]).unlink()
    [artifact] = stage.run(path)
    assert (artifact.built, stage.texts(artifact)) == (1, ["dog"])


@pytest.mark.parametrize(
    ("change", "error"),
    [(lambda path: path.write_text('{"text": "cu'), TransientError), (lambda path: path.unlink(), StaleListingError)],
)
def test_a_source_that_changes_while_read_is_retried(stage, save, monkeypatch, change, error):
    path = save("a.jsonl", '{"text": "ok"}')
    [group] = stage.plan(path).groups
    read = Reader.read
    monkeypatch.setattr(Reader, "read", lambda *arguments: (change(path), read(*arguments))[1])
    with pytest.raises(error, match=r"a\.jsonl (changed|vanished)"):
        stage.ingest(group)
    save("a.jsonl", '{"text": "ok"}')
    assert find_cached(stage.runtime, group, stage.settings) is None


def test_a_skipped_source_leaves_none_of_its_text(small_parts, stage, save):
    save("in/a.txt", "kept")
    path = save("in/b.json", "[" + '"lost words", ' * 20_000 + "oops")
    [artifact] = stage.run(path.parent, on_error="skip")
    assert stage.texts(artifact) == ["kept"]
    assert [notice["name"] for notice in artifact.stats["skipped"]] == ["in/b.json"]
    with pytest.warns(UserWarning, match=r"in/b\.json"):
        read_documents(path.parent, stage.settings)


def test_a_dry_run_reads_little_and_writes_nothing(stage, save):
    save("in/a.jsonl", '{"body": "好 day"}\n' * 200_000 + "broken far down")
    [group] = stage.plan(save("in/b.png", bytes(64)).parent).groups
    text, image = preview(stage.runtime, group, stage.settings)
    assert (text.format, text.encoding, text.text_field, text.documents) == ("jsonl", "utf-8", "body", ("好 day",) * 3)
    assert (image.format, image.reason) == ("ignored", "binary")
    assert find_cached(stage.runtime, group, stage.settings) is None
    assert not stage.runtime.store.root.exists()


def test_a_dry_run_finds_what_was_built(stage, save):
    [group] = stage.plan(save("a.txt", "text")).groups
    built = stage.ingest(group)
    assert find_cached(stage.runtime, group, stage.settings).files == built.files


@pytest.mark.parametrize(
    "text", ['[{"key": 0x2}]\nis how the tool prints it', '[{"key": 2}]\nis how the tool prints it']
)
def test_text_that_opens_with_a_snippet_of_json_is_text(stage, save, text):
    [group] = stage.plan(save("a.txt", text)).groups
    assert stage.texts(stage.ingest(group)) == text.splitlines()
