import subprocess
import sys

import ftfy
import pytest

from wordvec_tasks.core import decoding
from wordvec_tasks.core.decoding import read_text
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest.settings import IngestSettings

FRENCH = "L’élève a reçu un très beau cadeau à Noël.\n"
SIMPLIFIED = "今天的天气很好，我们去公园散步。\n"
TRADITIONAL = "今天的天氣很好，我們去公園散步。\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((FRENCH, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
        (SIMPLIFIED, "gbk"),
        (TRADITIONAL, "big5"),
        ("only plain letters\n", "utf-16-le"),
    ],
)
@pytest.mark.parametrize("copies", [1, 4001])
def test_every_encoding_gives_the_same_text(save, text, encoding, copies):
    assert read_text(save("a.txt", (text * copies).encode(encoding))) == text * copies


@pytest.mark.parametrize(("tail", "encoding"), [(FRENCH, "utf-8"), (FRENCH, "cp1252"), (SIMPLIFIED * 3, "gbk")])
def test_the_first_telling_bytes_may_come_late(save, tail, encoding):
    text = "nothing special\n" * 100_000 + tail
    assert read_text(save("a.txt", text.encode(encoding))) == text


def test_a_bad_byte_is_refused_with_its_line(save):
    with pytest.raises(DataError, match=r"a\.txt, line 31: byte 0x92"):
        read_text(save("a.txt", ("我们不去公园。\n" * 30).encode() + b"that\x92s all\n"))


@pytest.mark.parametrize("tail", [b"\xff\n", "好".encode()[:2]])
def test_bytes_past_the_evidence_are_checked_too(save, monkeypatch, tail):
    monkeypatch.setattr(decoding, "EVIDENCE_BYTES", 1000)
    with pytest.raises(DataError, match="line 5001"):
        read_text(save("a.txt", (SIMPLIFIED * 5000).encode() + tail))


def test_a_missing_side_file_is_bad_data(tmp_path):
    with pytest.raises(DataError, match=r"absent\.txt"):
        read_text(tmp_path / "absent.txt")


def test_a_given_encoding_yields_only_to_a_byte_order_mark(texts_of):
    assert texts_of("a.txt", "добрый день".encode("cp1251"), encoding="cp1251") == ["добрый день"]
    assert texts_of("a.txt", "добрый день".encode("utf-8-sig"), encoding="cp1251") == ["добрый день"]


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_unknown_encoding_is_a_bad_setting(name):
    with pytest.raises(ValueError, match="not a text encoding"):
        IngestSettings(encoding=name)


def test_decoding_imports_little():
    heavy = "{'numba', 'pandas', 'pyarrow', 'pydantic'}"
    script = f"import sys, wordvec_tasks.core.decoding; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("text", ["房间很干净，服务也很周到", "这本书写得真好看", "我们喜欢音乐和电影啊"])
def test_short_utf8_chinese_with_a_stray_byte_is_not_taken_for_gbk(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(f"{text}\n".encode() + b"that\x92s all\n")
    try:
        read = read_text(tmp_path / "a.txt")
    except DataError as error:
        assert "line 2" in str(error)
    else:
        assert ftfy.fix_encoding(read.splitlines()[0]) == text


@pytest.mark.parametrize(("name", "header"), [("a.txt", ""), ("a.csv", "text\n")])
def test_utf8_with_a_stray_windows_byte_is_repaired_and_counted(stage, save, name, header):
    lines = ["plain words"] * 8000 + ["un thé très léger"] * 12
    path = save(name, (header + "\n".join(lines)).encode() + b"\nwe\x92re done\n")
    (artifact,) = stage.run(str(path))
    assert stage.texts(artifact) == [*lines, "we’re done"]
    assert (artifact.stats["sources"][0]["encoding"], artifact.stats["repaired"]) == ("cp1252", 12)


@pytest.mark.parametrize(("saved", "given"), [("utf-8", None), ("cp1252", "cp1252")])
def test_text_whose_encoding_is_certain_is_left_as_it_is(texts_of, saved, given):
    assert texts_of("a.txt", "un thÃ© lÃ©ger".encode(saved), encoding=given) == ["un thÃ© lÃ©ger"]


def test_big5_that_does_not_decode_is_not_taken_for_gb18030(texts_of):
    text = "這是我們在台北的第一天，我覺得這個地方不是很大，可是人都很好。\n" * 20 + "一共是 20€"
    with pytest.raises(DataError, match=r"ingest\.encoding"):
        texts_of("a.txt", text.encode("cp950"))
    assert texts_of("a.txt", text.encode("cp950"), encoding="cp950") == text.split("\n")
