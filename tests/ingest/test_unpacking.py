import bz2
import gzip
import io
import lzma
import random
import struct
import tarfile
import zipfile
import zlib
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.compression import zstd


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
            if isinstance(content, tuple):
                (entry.type, entry.linkname), content = content, b""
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


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zst"])
def test_damage_to_any_stream_is_refused_or_harmless(texts_of, packing):
    streams = [PACKERS[packing]("", text) for text in (b"one\n", b"two\n", b"three\n")]
    if packing == "zst":
        checked = {zstd.CompressionParameter.checksum_flag: 1}
        streams = [zstd.compress(zstd.decompress(stream), options=checked) for stream in streams]
    whole = b"".join(streams)
    for place in range(0, len(whole), 2):
        with suppress(DataError):
            damaged = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
            assert texts_of(f"a.txt.{packing}", damaged) == ["one", "two", "three"]
    with pytest.raises(DataError, match="cannot be unpacked"):
        texts_of(f"a.txt.{packing}", whole + b"more that is not packed")


@pytest.mark.parametrize("padding", [4, 200_000])
def test_padding_between_xz_streams_is_passed_over(texts_of, padding):
    assert texts_of("a.xz", bytes(padding).join([lzma.compress(b"one\n"), lzma.compress(b"two\n"), b""])) == [
        "one",
        "two",
    ]


def test_a_packed_file_with_a_damaged_start_is_not_ignored_as_binary(stage, save):
    with pytest.raises(DataError, match=r"a\.txt\.xz cannot be unpacked"):
        stage.run(save("in/a.txt.xz", b"?" + lzma.compress(b"one")[1:]).parent)
    assert stage.texts(stage.run(save("b.txt.gz", "not packed"))[0]) == ["not packed"]


def test_zstd_with_the_longest_window_and_a_skippable_frame(texts_of):
    frame = zstd.compress(b"one\n")
    # The frame's header is replaced by one that asks for a window of 2 GiB.
    long = frame[:4] + bytes([0, (31 - 10) << 3]) + frame[6:]
    with pytest.raises(zstd.ZstdError, match="memory"):
        zstd.ZstdDecompressor().decompress(long)
    assert texts_of("a.zst", b"\x5e\x2a\x4d\x18\2\0\0\0no" + long + long) == ["one", "one"]


def zipped_with_raw_name(raw, extra=b""):
    entry = zipfile.ZipInfo("x" * len(raw))
    entry.extra = extra
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(entry, "one")
    return file.getvalue().replace(b"x" * len(raw), raw)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("新闻资料/体育比赛的报道.txt", "gbk"),
        ("新聞資料/我們的比賽成功.txt", "big5"),
        ("にほんごの資料/予定表.txt", "shift_jis"),
        ("Документы/новости.txt", "cp866"),
        ("资料/café.txt", "utf-8"),
        ("Texte/für Müller.txt", "cp437"),
    ],
)
def test_zip_names_in_other_code_pages(stage, save, name, encoding):
    [artifact] = stage.run(save("a.zip", zipped_with_raw_name(name.encode(encoding))))
    assert [source["name"] for source in artifact.stats["sources"]] == [f"a.zip/{name}"]


@pytest.mark.parametrize(("name", "encoding"), [("功.txt", "big5"), ("表.txt", "shift_jis"), ("許", "big5")])
def test_half_a_character_does_not_part_folders(texts_of, name, encoding):
    assert b"\\" in name.encode(encoding)
    assert texts_of("a.zip", zipped_with_raw_name(name.encode(encoding))) == ["one"]


def test_a_zips_own_unicode_name_needs_no_guess(stage, save):
    raw, name = "ő.txt".encode("cp852"), "ő.txt".encode()
    extra = struct.pack("<HHBL", 0x7075, 5 + len(name), 1, zlib.crc32(raw)) + name
    [artifact] = stage.run(save("a.zip", zipped_with_raw_name(raw, extra)))
    assert artifact.stats["sources"][0]["name"] == "a.zip/ő.txt"


@pytest.mark.parametrize("layers", [[], ["gz"], ["zip"], ["tar.gz"], ["xz", "zip"]], ids=str)
def test_hard_links_are_read_and_other_links_are_listed(stage, save, layers):
    data = tarred(
        {
            "./.old/a.txt": b"one",
            "b.txt": b"two",
            "a.txt": (tarfile.LNKTYPE, "./.old/a.txt"),
            "c.txt": (tarfile.LNKTYPE, "b.txt"),
            "d.txt": (tarfile.LNKTYPE, "c.txt"),
            "./b.txt": (tarfile.LNKTYPE, "b.txt"),
            "e.txt": (tarfile.SYMTYPE, "b.txt"),
            "f.txt": (tarfile.LNKTYPE, "absent"),
        }
    )
    for layer in layers:
        data = PACKERS[layer]("inner.tar", data)
    [artifact] = stage.run(save("all", data))
    assert stage.texts(artifact) == ["two", "one", "two", "two"]
    assert [source["name"][-5:] for source in artifact.stats["sources"]] == ["b.txt", "a.txt", "c.txt", "d.txt"]
    reasons = [notice["reason"] for notice in artifact.stats["ignored"]]
    assert reasons == ["excluded", "listed twice", "symbolic link", "broken link"]


def test_a_link_in_a_zip_is_not_text(texts_of):
    file = io.BytesIO(zipped({"a.txt": "one"}))
    with zipfile.ZipFile(file, "a") as archive:
        link = zipfile.ZipInfo("b.txt")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, "a.txt")
    assert texts_of("a.zip", file.getvalue()) == ["one"]


def test_joined_tars_are_all_read_but_two_versions_of_a_file_are_refused(texts_of):
    assert texts_of("a.tar", tarred({"a.txt": b"one"}) + tarred({"b.txt": b"two"})) == ["one", "two"]
    with pytest.raises(DataError, match=r"a\.tar/a\.txt .* two versions"):
        texts_of("a.tar", tarred({"a.txt": b"one"}) + tarred({"a.txt": b"two"}))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_follows_the_conventions_of_folders(texts_of, pack):
    assert texts_of("a", pack({"p": b"one", "p~": b"old", "_temporary/0/p": b"one", "_SUCCESS": b"done"})) == ["one"]
    table = pack({"t/_delta_log/0.json": b"broken", "t/a.parquet": parquet(), "b.txt": b"two"})
    for exclude in ("_delta_log", ()):
        with pytest.raises(SettingsError, match="a/t is a Delta table"):
            texts_of("a", table, exclude=exclude, on_error="skip")
    assert texts_of("a", table, exclude="t") == ["two"]


@pytest.mark.parametrize("new_writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_arrow_is_known_by_its_first_bytes(texts_of, new_writer):
    file, table = io.BytesIO(), pa.table({"text": ["one é", "two"]})
    with new_writer(file, table.schema) as writer:
        writer.write_table(table)
    assert texts_of("rows", file.getvalue()) == texts_of("rows", gzip.compress(file.getvalue())) == ["one é", "two"]
