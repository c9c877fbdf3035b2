import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def tarred(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


def parquet():
    file = io.BytesIO()
    pq.write_table(pa.table({"text": ["one é", "two"]}), file)
    return file.getvalue()


PACKERS = {
    "gz": lambda name, data: gzip.compress(data, mtime=0),
    "bz2": lambda name, data: bz2.compress(data),
    "xz": lambda name, data: lzma.compress(data, preset=0),
    "zst": lambda name, data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda name, data: zipped({name: data}),
    "tar.gz": lambda name, data: gzip.compress(tarred({name: data}), mtime=0),
}
FILES = {
    "a.txt": "one é\ntwo\n".encode(),
    "a.csv": 'id,text\n1,"one é"\n2,two\n'.encode(),
    "a.jsonl": '{"text": "one é"}\n{"text": "two"}\n'.encode(),
    "a.json": '[{"text": "one é", "n": 1.5}, {"text": "two"}]'.encode(),
    "a.parquet": parquet(),
}


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("name", FILES)
def test_every_format_in_every_packing(texts_of, packing, name):
    assert texts_of(f"{name}.{packing}", PACKERS[packing](name, FILES[name])) == ["one é", "two"]


@pytest.mark.parametrize("packing", PACKERS)
def test_a_cut_off_file_is_refused(texts_of, packing):
    with pytest.raises(DataError, match="cannot be unpacked"):
        texts_of(f"a.txt.{packing}", PACKERS[packing]("a.txt", b"some words\n" * 500)[:-6])


def test_a_tar_cut_between_members_is_refused(texts_of):
    with pytest.raises(DataError, match="cannot be unpacked"):
        texts_of("a.tar", tarred({"a.txt": b"one", "b.txt": b"two"})[:1100])


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zst"])
def test_joined_streams_are_all_read(texts_of, packing):
    assert texts_of("a", PACKERS[packing]("", b"one\n") + PACKERS[packing]("", b"two\n")) == ["one", "two"]


def test_an_archive_is_read_like_a_folder(stage, save):
    members = {"b.txt": "two", "a.txt": "one", "__MACOSX/._a.txt": "x", "c.bin": bytes(99), "d.zip": zipped({"e": "3"})}
    [artifact] = stage.run(save("all.zip", zipped(members)))
    assert stage.texts(artifact) == ["one", "two", "3"]
    assert [source["name"] for source in artifact.stats["sources"]][1:] == ["all.zip/b.txt", "all.zip/d.zip/e"]
    assert [notice["reason"] for notice in artifact.stats["ignored"]] == ["excluded", "binary"]


@pytest.mark.parametrize("packing", ["gz", "zip"])
def test_a_bomb_is_refused(texts_of, monkeypatch, packing):
    monkeypatch.setattr(limits, "UNPACKING_GRACE_BYTES", 1000)
    with pytest.raises(DataError, match="500 times"):
        texts_of("bomb", PACKERS[packing]("a", b"a " * 2_000_000))


def test_endless_layers_are_refused(texts_of):
    data = b"core"
    for _ in range(limits.PACKING_DEPTH + 1):
        data = gzip.compress(data)
    with pytest.raises(DataError, match="layers"):
        texts_of("a.gz", data)


@pytest.mark.parametrize(
    ("name", "content", "mend"),
    [
        ("paper", b"%PDF-1.7\n", "pdftotext"),
        ("a.docx", zipped({"word/document.xml": "<w/>"}), "pandoc"),
        ("a.xlsx", zipped({"xl/workbook.xml": "<w/>"}), "CSV"),
        ("renamed.csv", zipped({"[Content_Types].xml": "<w/>"}), "CSV"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(40), "CSV"),
        ("a.dat", bytes(range(256)), "plain text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_is_refused_by_name_and_ignored_in_a_folder(stage, save, name, content, mend):
    path = save(f"in/{name}", content)
    with pytest.raises(DataError, match=mend):
        stage.run(path)
    [artifact] = stage.run(path.parent)
    assert [notice["name"] for notice in artifact.stats["ignored"]] == [f"in/{name}"]


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_text_or_a_clear_error(texts_of, name):
    draw = random.Random(name)
    for suffix, whole in [("", FILES[name]), *((f".{key}", pack(name, FILES[name])) for key, pack in PACKERS.items())]:
        for _ in range(25):
            data = bytearray(whole)
            data[draw.randrange(len(data))] = draw.randrange(256)
            with suppress(DataError):
                assert all(text.strip() for text in texts_of(name + suffix, bytes(data)))
