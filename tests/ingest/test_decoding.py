import subprocess
import sys

import pytest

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
def test_bytes_past_the_sample_are_checked_too(save, tail):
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
    with pytest.raises(DataError, match="line 2"):
        read_text(tmp_path / "a.txt")


@pytest.mark.parametrize(("name", "header"), [("a.txt", ""), ("a.csv", "text\n")])
def test_utf8_with_a_stray_windows_byte_is_repaired_and_counted(stage, save, name, header):
    lines = ["plain words"] * 8000 + ["un thé très léger"] * 12
    path = save(name, (header + "\n".join(lines)).encode() + b"\nwe\x92re done\n")
    (artifact,) = stage.run(str(path))
    assert stage.texts(artifact) == [*lines, "we’re done"]
    assert (artifact.stats["sources"][0]["encoding"], artifact.stats["repaired"]) == ("utf-8", 1)


@pytest.mark.parametrize(("saved", "given"), [("utf-8", None), ("cp1252", "cp1252")])
def test_text_whose_encoding_is_certain_is_left_as_it_is(texts_of, saved, given):
    assert texts_of("a.txt", "un thÃ© lÃ©ger".encode(saved), encoding=given) == ["un thÃ© lÃ©ger"]


def test_big5_may_have_a_euro_sign(texts_of):
    text = "這是我們在台北的第一天，我覺得這個地方不是很大，可是人都很好。\n" * 20 + "一共是 20€"
    assert texts_of("a.txt", text.encode("cp950")) == text.split("\n")


RUSSIAN = "Старый рыбак каждое утро выходит к реке и долго смотрит на воду.\n"
POLISH = "Stary rybak każdego ranka wychodzi nad rzekę i długo patrzy na płynącą wodę.\n"
JAPANESE = "年をとった漁師は毎朝川へ行って、長いあいだ水を見ています。\n"
KOREAN = "늙은 어부는 아침마다 강으로 나가서 오랫동안 물을 바라봅니다.\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8-r"),
        ("Ο γέρος ψαράς πηγαίνει κάθε πρωί στο ποτάμι και κοιτάζει το νερό.\n", "cp1253"),
        (POLISH, "cp1250"),
        (POLISH, "iso8859-2"),
        ("Yaşlı balıkçı her sabah ırmağa gider ve uzun süre suya bakar.\n", "cp1254"),
        (KOREAN, "cp949"),
        *((JAPANESE, name) for name in ("euc_jp", "cp932", "iso2022_jp")),
        (SIMPLIFIED, "utf-16-le"),
        (SIMPLIFIED, "utf-16-be"),
        ("\u3000\u3000Fill in each gap with one of the words from the box.\n", "gbk"),
        ("She said that she didn’t know the way to the station.\n", "gbk"),
        *(
            (f"They paid for {words} and left.\n", "cp1252")
            for words in ("a naïve £5 guide", "5 µm", "el señor", "§§ 4")
        ),
    ],
)
@pytest.mark.parametrize("copies", [1, 30])
def test_other_languages_and_mostly_english_text(save, text, encoding, copies):
    assert read_text(save("a.txt", (text * copies).encode(encoding))) == text * copies


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text", ["你好\n", "今天的天气很好" * 20 + "\n", "我們去公園散步", "一起去公园散步", "鸱鸮鸱鸮既取我子\n"]
)
def test_one_line_of_chinese_in_utf16_with_no_mark(save, text, encoding):
    assert read_text(save("a.txt", text.encode(encoding))) == text


@pytest.mark.parametrize("text", ["the\n", "tea, please\n"])
def test_one_zero_byte_does_not_make_english_chinese(save, text):
    assert read_text(save("a.txt", f"{text}\0")) == text


@pytest.mark.parametrize("given", [None, "gbk"])
def test_gbk_may_have_the_euro_sign_of_windows(texts_of, given):
    content = SIMPLIFIED.encode("gbk") + b"9\x80"
    assert texts_of("a.txt", content, encoding=given) == [SIMPLIFIED.strip(), "9€"]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("zeros", [2, 100, 200_000])
def test_padding_is_not_text(texts_of, encoding, zeros):
    assert texts_of("a.txt", (SIMPLIFIED * 3).encode(encoding) + bytes(zeros)) == [SIMPLIFIED.strip()] * 3


def test_padding_may_lie_between_records(texts_of):
    assert texts_of("a.jsonl", (b'{"text": "tea"}\n' + bytes(500)) * 2) == ["tea", "tea"]


@pytest.mark.parametrize(("text", "encoding"), [(SIMPLIFIED, "gbk"), (TRADITIONAL, "big5"), (KOREAN, "cp949")])
@pytest.mark.parametrize("copies", [2, 5000])
def test_half_a_character_is_refused(texts_of, text, encoding, copies):
    content = (text * copies).encode(encoding) + text.encode(encoding)[:3] + b"\n" + text.encode(encoding)
    with pytest.raises(DataError, match=r"a\.txt.*line.*ingest\.encoding"):
        texts_of("a.txt", content)


def test_chinese_lines_in_western_utf8_are_not_taken_for_stray_bytes(texts_of):
    with pytest.raises(DataError, match="line 41"):
        texts_of("a.txt", FRENCH.encode() * 40 + SIMPLIFIED.encode("gbk"))


@pytest.mark.parametrize("western_lines", [1, 50])
def test_western_files_that_were_joined(texts_of, western_lines):
    content = FRENCH.encode("cp1252") * western_lines + FRENCH.encode() * 3
    assert texts_of("a.txt", content) == [FRENCH.strip()] * (western_lines + 3)


def test_a_page_may_declare_its_encoding(texts_of):
    assert texts_of("a.xml", '<?xml version="1.0" encoding="ISO-8859-2"?><p>łza</p>'.encode("iso8859-2")) == ["łza"]


@pytest.mark.parametrize(
    ("name", "head", "record", "tail"),
    [
        ("a.txt", "", "{}\n", ""),
        ("a.csv", "id,text\n", '1,"{}"\n', ""),
        ("a.jsonl", "", '{{"text": "{}"}}\n', ""),
        ("a.json", "[", '"{}",\n', "null]"),
        ("a.html", "<html>", "<p>{}\n", ""),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_under_skip_a_bad_byte_costs_its_record(stage, save, name, head, record, tail, encoding):
    good, bad = (record.format(text).encode(encoding) for text in ("天气很好", "天气?很好"))
    content = head.encode() + good * 9000 + bad.replace(b"?", b"\xff") + good * 2 + tail.encode()
    [artifact] = stage.run(save(name, content), on_error="skip", encoding=encoding)
    assert stage.texts(artifact) == ["天气很好"] * 9002
    assert artifact.stats["dropped"]["bad_record"] == 1
    line = 9001 + head.count("\n")
    assert [notice["name"] for notice in artifact.stats["skipped"]] == [f"{name}, line {line}"]
