import pytest

from wordvec_tasks.stages.preprocess.lexicon import Lexicon, load_lexicon, read_lexicon, write_lexicon
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings


def entries(tmp_path, kind, text, encoding="utf-8"):
    path = tmp_path / "list.txt"
    path.write_bytes(text.encode(encoding))
    return list(getattr(read_lexicon(PreprocessSettings(**{kind: path})), kind))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# common words\n\nthe\r\n  of | a preposition\nthe\nno one\n", ["the", "of", "no one"]),
        ("a, an,the\n的，了\n1,000\n", ["a", "an", "the", "的", "了", "1,000"]),
        ("a an the\n", ["a", "an", "the"]),
        ('["a", "an", "it\'s"]', ["a", "an", "it's"]),
        (',\n#\n"\n、\n', [",", "#", '"', "、"]),
        ("the\t900\ndÃ©jÃ\xa0\n", ["the", "déjà"]),
    ],
)
def test_forms_of_stop_word_lists(tmp_path, text, expected):
    assert entries(tmp_path, "stopwords", text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# terms\nc#\n#tag\napollo 11\nvitamin c\nhong_kong\n", ["c#", "#tag", "apollo 11", "vitamin c", "hong_kong"]),
        ("星河 20 nz\n云端 5\n萨根 nr\nbig data 3 eng\nc++ 7\n", ["星河", "云端", "萨根", "big data", "c++"]),
        ('hong kong\t12\n"salt, pepper"\n', ["hong kong", "salt, pepper"]),
    ],
)
def test_forms_of_dictionaries(tmp_path, text, expected):
    assert entries(tmp_path, "dictionary", text) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_lists_are_decoded_like_sources(tmp_path, encoding):
    words = ["我们", "他们", "因为", "所以", "但是", "已经"]
    assert entries(tmp_path, "stopwords", "\r\n".join(words), encoding) == words


@pytest.mark.parametrize("lexicon", [Lexicon(), Lexicon(("a", "的"), ("b c", "a")), Lexicon(dictionary=("x",))])
def test_a_lexicon_survives_its_file(tmp_path, lexicon):
    write_lexicon(tmp_path / "lexicon.parquet", lexicon)
    assert load_lexicon(tmp_path / "lexicon.parquet") == lexicon
