import csv
import gzip
import io
import json
import random
import threading
import time
from contextlib import contextmanager

import pytest

from wordvec_tasks.core.errors import DataError, TransientError
from wordvec_tasks.stages.ingest import growth, parts, snapshot
from wordvec_tasks.stages.ingest.boundaries import end_of_records
from wordvec_tasks.stages.ingest.reader import Reader


def row(cells, **dialect):
    csv.writer(line := io.StringIO(), **dialect).writerow(cells)
    return line.getvalue()


def sentence(draw):
    words = [
        "otter",
        "héron",
        "河流",
        "swims",
        "the",
        "a<br />b",
        "&amp;",
        'said "no"',
        "one, two",
        f"{draw.random():.6}",
    ]
    return " ".join(draw.choices(words, k=draw.choice([0, 5, 12, 30])))


def paragraph(draw):
    words = [
        draw.choice(["the otter swims", "in a cold river", "and waits there.", f"{draw.random():.12}"])
        for _ in "x" * 24
    ]
    return "".join("and " + " ".join(words[at : at + 4]) + "\n" for at in range(0, 24, 4)) + "\n"


KINDS = {
    "lines.txt": ("", lambda draw: sentence(draw) + "\n"),
    "crlf.txt": ("\ufeff", lambda draw: sentence(draw) + "\r\n"),
    "wrapped.txt": ("", paragraph),
    "a.jsonl": (
        "",
        lambda draw: json.dumps({"id": 1} | ({"text": sentence(draw)} if draw.random() < 0.9 else {})) + "\n",
    ),
    "a.csv": ("id,text\n", lambda draw: row([1, "\n".join(sentence(draw) for _ in range(draw.randint(1, 4)))])),
    "a.tsv": ("id\ttext\n", lambda draw: f"1\tshe {sentence(draw)}" + draw.choice(["\n", ' 2"\n'])),
}


def records(name, size, seed=0):
    draw, made = random.Random(seed), []
    while (size := size - (len(made[-1]) if made else 0)) > 0:
        made.append(KINDS[name][1](draw))
    return "".join(made).encode()


def append(path, content):
    with path.open("ab") as file:
        file.write(content)


@pytest.fixture
def parsed(monkeypatch):
    """Small parts, and a list whose sum is the number of bytes that readers were given."""
    monkeypatch.setattr(parts, "PART_BYTES", 1 << 15)
    monkeypatch.setattr(growth, "HEAD_BYTES", 100_000)
    monkeypatch.setattr(snapshot, "QUIET_SECONDS", 0)
    sizes, read = [], Reader.read

    def measured(reader, source, file):
        sizes.append(file.seek(0, io.SEEK_END))
        file.seek(0)
        return read(reader, source, file)

    monkeypatch.setattr(Reader, "read", measured)
    return sizes


def assert_as_cold(warm, new_stage, path, **settings):
    [cold] = new_stage(workers=1).run(path, **settings)
    assert (warm.files, json.dumps(warm.stats)) == (cold.files, json.dumps(cold.stats))
    assert warm.built + warm.cached == cold.built + cold.cached


@pytest.mark.parametrize("name", KINDS)
def test_a_grown_file_is_read_from_near_its_old_end(stage, new_stage, save, parsed, name):
    path = save(name, KINDS[name][0].encode() + records(name, 1_200_000))
    stage.run(path)
    # The second ends without a line end, and the third supplies it.
    for more in (records(name, 300, 1), records(name, 70_000, 2).rstrip(), b"\n" + records(name, 9000, 3)):
        append(path, more)
        parsed.clear()
        [warm] = stage.run(path)
        assert 0 < sum(parsed) < 0.6 * path.stat().st_size
        assert_as_cold(warm, new_stage, path)


GBK = "今天北京的天气很好，我们一起去公园散步。\n".encode("gbk")
PLAIN = b"".join(b"plain line %d\n" % number for number in range(50_000))
JSON = b"".join(b'{"text": "line %d"}\n' % number for number in range(35_000))
END_MARK = b"*** END OF THE PROJECT GUTENBERG EBOOK A ***\n"


@pytest.mark.parametrize(
    ("name", "first", "more", "settings"),
    [
        ("a.txt", PLAIN + b"half a li", b"ne\nmore", {}),
        ("a.txt", PLAIN, GBK * 50, {}),
        ("a.txt", GBK * 20_000, GBK + b"more\n", {}),
        ("a.txt", PLAIN + "café\n".encode() + PLAIN, b"caf\xe9 au lait\n", {}),
        ("a.txt", PLAIN + END_MARK + PLAIN, b"more of the licence\n", {}),
        ("a.txt", PLAIN + b"\n" * 80_000, b"more\n", {}),
        ("a.txt", PLAIN + b"long " * 20_000 + b"\n", b"more\n", {}),
        ("a.txt", PLAIN, b"long " * 20_000, {}),
        ("a.txt", PLAIN, b"more\n", {"document": "file"}),
        ("a.txt", PLAIN.decode().encode("utf-16"), "more\n".encode("utf-16-le"), {}),
        ("a.txt.gz", gzip.compress(PLAIN, 0, mtime=0), gzip.compress(b"more\n", mtime=0), {}),
        ("a.jsonl", JSON + b"bad\n" + JSON, b'{"text": "more"}\n', {"on_error": "skip"}),
        ("a.jsonl", JSON + b"bad\n", b'bad\n{"text": "more"}\n', {"on_error": "skip"}),
        ("a.jsonl", JSON + b'{"text": "ha', b'lf"}\n', {"on_error": "skip"}),
        ("a.jsonl", JSON + b'{"odd": "some words"}\n' + JSON, b'{"odd": "more words"}\n', {"on_error": "skip"}),
        ("a.csv", b"text,n\n" + PLAIN.replace(b"\n", b",1\n") + b'"open\n', b'cell",2\n', {"on_error": "skip"}),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_any_growth_gives_what_a_cold_read_gives(
    stage, new_stage, save, parsed, monkeypatch, name, first, more, settings
):
    monkeypatch.setattr("wordvec_tasks.stages.ingest.limits.ROW_BYTES", 4096)
    path = save(name, first)
    stage.run(path, **settings)
    append(path, more)
    assert_as_cold(stage.run(path, **settings)[0], new_stage, path, **settings)


def test_an_edit_a_lost_part_and_a_bad_record_are_not_missed(stage, new_stage, save, parsed):
    stage.run(save("a.jsonl", JSON))
    path = save("a.jsonl", JSON.replace(b"line 20000", b"edit 20000") + b'{"text": "more"}\n')
    [edited] = stage.run(path)
    assert_as_cold(edited, new_stage, path)
    stage.runtime.store.path(edited["00001"]).unlink()
    append(path, b'{"text": "more"}\n')
    [mended] = stage.run(path)
    assert len(stage.texts(mended)) == 35_002
    append(path, b"bad\n")
    with pytest.raises(DataError, match="line 35003"):
        stage.run(path)
    for note in [*stage.runtime.store.records.iterdir(), *stage.runtime.store.memos.iterdir()]:
        assert b"line" not in note.read_bytes()


@pytest.mark.parametrize(
    ("name", "whole", "rest"),
    [
        ("a.txt", b"one\ntwo\n", b"thr"),
        ("a.txt", b"", b"on"),
        ("a.txt", b"one\r", b"tw"),
        ("a.txt", "one\n".encode("utf-16"), "\u0a41\u4e00".encode("utf-16-le") + b"x"),
        ("a.txt", b'"one\n', b"tw"),
        ("a.csv", b'id,text\n1,"one\n""two"""\n', b'2,"three\n""four""\nfi'),
        ("a.csv", b'id,text\n1,"a \\" b"\n', b"2,"),
        ("a.csv", b'id,text\n1,5 feet 2"\n2,two\n', b"3"),
        ("a.tsv", b'id\ttext\n1\t"Stop, he said\n2\ttwo\n', b"3"),
        ("a.tsv", b"id\ttext\n", b'1\t"one\ntwo\n'),
        ("a.gz", gzip.compress(b"one\ntwo\n", 0, mtime=0), b""),
    ],
    ids=range(11),
)
def test_where_whole_records_end(name, whole, rest):
    assert end_of_records(io.BytesIO(whole + rest + b'"\n later'), len(whole + rest), name) == len(whole)


@contextmanager
def writing(write):
    """Calls `write` again and again, with a rising number."""
    done = threading.Event()

    def loop():
        number = 0
        while not done.wait(0.001):
            write(number := number + 1)

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize(
    ("name", "start", "piece", "text"),
    [
        ("a.txt", "entry 0 ", "好\nentry %d ", "entry %d 好"),
        ("a.jsonl", '{"text": "entry 0', '"}\n{"text": "entry %d', "entry %d"),
        ("a.csv", 'id,text\n1,"entry 0\n', 'ends"\n1,"entry %d\n', "entry %d\nends"),
    ],
)
def test_a_log_that_is_being_written_gives_its_whole_records(
    stage, new_stage, save, monkeypatch, name, start, piece, text
):
    monkeypatch.setattr(snapshot, "QUIET_SECONDS", 0.3)
    path = save(name, start + piece % 1)
    with writing(lambda number: append(path, (piece % (number + 1)).encode())):
        [first], [second] = stage.run(path), stage.run(path)
    for artifact in first, second:
        assert stage.texts(artifact) == [text % number for number in range(artifact.stats["documents"])]
    assert 0 < first.stats["documents"] < second.stats["documents"]
    taken = save(f"taken/{name}", path.read_bytes()[: second.stats["sources"][0]["bytes"]])
    assert_as_cold(second, new_stage, taken)


@pytest.mark.parametrize(("name", "start"), [("a.txt", b"one\ntw"), ("a.jsonl", b'{"text": "one"}\n{"te')])
def test_a_last_line_that_goes_on_during_the_read_is_left_for_the_next(stage, save, monkeypatch, name, start):
    path, read = save(name, start), Reader.read
    monkeypatch.setattr(Reader, "read", lambda *arguments: (append(path, b"x"), read(*arguments))[1])
    assert stage.texts(stage.run(path)[0]) == ["one"]


def test_a_file_that_is_being_saved_is_read_whole(stage, save, monkeypatch):
    monkeypatch.setattr(snapshot, "QUIET_SECONDS", 0.3)
    path, sleep, rest = save("a.txt", "one\ntw"), time.sleep, [b"o\nthree"]
    monkeypatch.setattr(time, "sleep", lambda seconds: (rest and append(path, rest.pop()), sleep(seconds)))
    assert stage.texts(stage.run(path)[0]) == ["one", "two", "three"]


def test_a_file_that_is_rewritten_to_be_longer_is_retried(stage, save, monkeypatch):
    path, read = save("a.txt", "one\n"), Reader.read
    monkeypatch.setattr(Reader, "read", lambda *arguments: (path.write_text("two\nthree\n"), read(*arguments))[1])
    with pytest.raises(TransientError, match="changed while"):
        stage.run(path)


def test_a_slow_rewrite_is_waited_for_and_a_rotated_log_is_read(stage, save, monkeypatch):
    monkeypatch.setattr(snapshot, "QUIET_SECONDS", 0.3)
    path = save("a.txt", "the old text\n")
    stage.run(path)
    path.write_text("new\nhalf")
    with writing(lambda number: number <= 400 and append(path, b"\nhalf")):
        assert stage.run(path)[0].stats["documents"] == 402
    monkeypatch.setattr(snapshot, "REWRITE_SECONDS", 0.3)
    path.write_text("rotated\nhalf")
    with writing(lambda number: append(path, b" line\nhalf")):
        assert set(stage.texts(stage.run(path)[0])) - {"half line"} == {"rotated"}


def test_a_packed_file_that_is_being_written_is_retried_even_under_skip(stage, save, monkeypatch):
    whole = gzip.compress(PLAIN)
    path, read = save("a.txt.gz", whole[:5000]), Reader.read
    monkeypatch.setattr(Reader, "read", lambda *arguments: (append(path, b"x"), read(*arguments))[1])
    for on_error in ("fail", "skip"):
        with pytest.raises(TransientError, match="changed while"):
            stage.run(path, on_error=on_error)


def test_a_new_version_that_grows_during_the_read_is_retried_once(stage, save, monkeypatch):
    stage.run(save("a.txt", "the old text\n"))
    path, read = save("a.txt", "one\n"), Reader.read
    monkeypatch.setattr(Reader, "read", lambda *arguments: (append(path, b"two\n"), read(*arguments))[1])
    with pytest.raises(TransientError, match="changed while"):
        stage.run(path)
    assert stage.texts(stage.run(path)[0]) == ["one", "two"]


def test_a_file_that_is_written_anew_over_and_over_is_no_log(stage, save, monkeypatch):
    monkeypatch.setattr(snapshot, "QUIET_SECONDS", 0.3)
    path, read, sleep = save("a.txt", "one\n"), Reader.read, time.sleep
    monkeypatch.setattr(Reader, "read", lambda *arguments: (append(path, b"two\n"), read(*arguments))[1])
    monkeypatch.setattr(time, "sleep", lambda seconds: (path.write_text("one\n"), sleep(seconds)))
    with pytest.raises(TransientError, match="changed while"):
        stage.run(path)
