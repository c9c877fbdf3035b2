import subprocess
import sys
import time
from random import Random

import pyarrow as pa
import pytest
from pydantic import ValidationError

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.preprocess.cleaning import repair
from wordvec_tasks.stages.preprocess.lexicon import Lexicon
from wordvec_tasks.stages.preprocess.rules import MAX_TOKEN_LENGTH, split_text
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.tokenize import tokenize


def tokens(text, stop=(), keep=(), **options):
    """The documents that the text gives, with ` | ` between them. A query must give the same tokens."""
    settings, lexicon = PreprocessSettings(**options), Lexicon(tuple(stop), tuple(keep))
    rows = tokenize(pa.table({"document": [0], "text": [text]}), settings, lexicon)["tokens"].to_pylist()
    assert split_text(text, settings, lexicon) == [token for row in rows for token in row]
    return " | ".join(map(" ".join, rows))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She can’t, won´t; 'never'", "she can't won't never"),
        ("€12,500.75 for 1,2,3 v1.2.", "12,500.75 for 1 2 3 v1.2"),
        ("The U.K.'s, e.g., U.S.Navy end.Start", "the u.k. s e.g. u.s. navy end start"),
        ("well-known snake_case", "well known snake case"),
        ("(http://a.test/x_(y)?q=1&amp;r=2), www.b.test.", "http://a.test/x_(y)?q=1&r=2 www.b.test"),
        ("<Ann.Lee+x@mail.b.test>. @ann", "ann.lee+x@mail.b.test ann"),
        ("na&iuml;ve&nbsp;x&#10;y &amp;quot;z this&not", "naïve x y z this not"),
        ("ﬁne Ｘ１ re\u0301sume\u0301 hy\xadphen \ufeffa\u200bb ❤\ufe0f", "fine x1 résumé hyphen a b"),
        ("தமிழ் می\u200cروم ΟΔΟΣ", "தமிழ் می\u200cروم οδος"),
        ("dÃ©jÃ\xa0 vu, itâ€™s", "déjà vu it's"),
        ("这件T恤很好，在café喝咖啡", "这件 t恤 很 好 在 café 喝咖啡"),
        ("价格3.5元，见https://a.test/b，或写给me@a.test吧", "价格 3.5 元 见 https://a.test/b 或 写给 me@a.test 吧"),
    ],
)
def test_word_shapes(text, expected):
    assert tokens(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("&nbsp&nbspone&nbsp二 caf&eacute it&#39s &quotso&quot AT&ampT &amp;nbspx", "one 二 café it's so at t x"),
        ("&ldquo你好&rdquo it&rsquos&hellip", "你好 it's"),
        ("cut&copy R&D &region volts&amperes", "cut copy r d region volts amperes"),
        ("http://a.test/?a=1&copy=2&lt_x=3&para_id=4", "http://a.test/?a=1&copy=2&lt_x=3&para_id=4"),
        (
            "见https://a.test/b，iPad（www.a.test）x：http://a.test！ok",
            "见 https://a.test/b ipad www.a.test x http://a.test ok",
        ),
        ("价格100，200或１，０００", "价格 100 200 或 1,000"),
        ("İZMİR I\u0307zmir i\u0307zmir", "izmir izmir izmir"),
        ("\x1b[1;31mError\x1b(B\x1b[m in ot\x1b[01m\x1b[Kter\x1b[2;5Hnext", "error in otter next"),
        ("\x1b]0;a title\a\x1b]8;;http://a.test\x1b\\link N\bNA\bAM\bME\bE _\bi_\bt", "link name it"),
    ],
)
def test_traces_of_other_formats(text, expected):
    assert tokens(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a dis-\ncussion, Gov- \r\n  ernment STA-\nTION", "a discussion government station"),
        ("Ver\xad\nwaltung na\u2010\ntion пого¬\nда", "verwaltung nation погода"),
        ("well-\nknown web-\nbased pre-\nand mother-in-\nlaw", "well known web based pre and mother in law"),
        ("Franco-\nPrussian DNA-\nbinding 20th-\nplace x-\nray", "franco prussian dna binding 20th place x ray"),
        ("self-gov-\nernment", "self government"),
        ("a sea-\nwall, the sea-wall; wel-\n\ncome", "a sea wall the sea wall wel come"),
        ("deep-\nwater fish in cold water", "deep water fish in cold water"),
        ("sea-\nside and seaside", "seaside and seaside"),
        ("hip-\nhop, oil-\nrich re-\nentry", "hip hop oil rich re entry"),
        ("apples-\npears-\nplums con-\ndis-\n", "apples pears plums con dis"),
    ],
)
def test_words_broken_at_line_ends(text, expected):
    assert tokens(text) == expected
    assert tokens(text, join_broken_words=False) == tokens(text.replace("\n", " "))


def test_traditional_chinese_keeps_its_spelling_and_is_cut_like_simplified():
    assert tokens("臺灣的經濟與國際關係，電腦A") == "臺灣 的 經濟 與 國際 關係 電腦 a"
    assert tokens("台湾的经济与国际关系，电脑A") == "台湾 的 经济 与 国际 关系 电脑 a"


def test_spaces_between_chinese_words_are_kept_and_clauses_are_cut():
    segmented, clauses = "她 在 研究 机器翻译系统 和 卡拉OK 。", "质量很好 物流很快 好评"
    assert tokens(segmented) == "她 在 研究 机器翻译系统 和 卡拉ok"
    assert tokens(segmented, chinese="raw") == "她 在 研究 机器翻译 系统 和 卡拉 ok"
    assert tokens(segmented, keep=["研究 机器翻译系统"]) == "她 在 研究_机器翻译系统 和 卡拉ok"
    assert tokens(clauses) == "质量 很 好 物流 很快 好评"
    assert tokens(clauses, chinese="segmented") == clauses
    assert tokens("我用 Python 写了 3 个脚本") == "我用 python 写 了 3 个 脚本"


def test_the_first_edition_gives_the_tokens_of_its_releases():
    text = "İ &nbsp \x1b[1mx http://a.test/b，c 國際關係"
    assert tokens(text, edition=1) == "i\u0307 nbsp 1mx http://a.test/b,c 國際關 係"


def test_kept_punctuation_is_a_token_a_mark():
    assert tokens("Wait... (no)！", punctuation="keep") == "wait . . . ( no ) !"


def test_whitespace_only_splits():
    assert tokens("A,b\u2003Ｃ&amp;\x85我们好", tokenizer="whitespace", lowercase=False) == "A,b Ｃ&amp; 我们好"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Dr. J. Lee paid 2.50. So did I. Why?! Well... ok", {}, "dr j lee paid 2.50 | so did i | why | well ok"),
        ("In the U.S. see http://a.test/?q now. Go", {}, "in the u.s. see http://a.test/?q now | go"),
        ("他说：“好！”我们走。天黑", {"punctuation": "keep"}, "他 说 : “ 好 ! ” | 我们 走 。 | 天黑"),
        ("a b . c d! e?f", {"tokenizer": "whitespace"}, "a b . | c d! | e?f"),
        ("好/a 。/w 走/v", {"tags": "strip"}, "好 | 走"),
    ],
)
def test_sentence_ends(text, options, expected):
    assert tokens(text, sentences=True, **options) == expected


def test_tags():
    text = "[北京/ns 大学/n]nt ，/w ３/４/m Runs/VBZ [/w bare 1/2"
    assert tokens(text, tags="strip") == "北京 大学 3/4 runs bare 1/2"
    assert tokens(text, stop=["大学"], tags="keep") == "北京/ns 3/4/m runs/VBZ bare 1/2"
    assert tokens("Hong/np Kong/np-tl", keep=["hong kong"], tags="keep") == "hong_kong/np-tl"


@pytest.mark.parametrize(
    ("text", "entries", "expected"),
    [
        ("Hong\nKong, hong_kong; Hong, Kong", ["hong kong"], "hong_kong hong_kong hong kong"),
        ("Hong Kong Island", ["Hong_Kong", "kong island"], "hong_kong island"),
        ("ice cream cone", ["ice cream", "ice cream cone"], "ice_cream_cone"),
        ("C++, AT&amp;T, abc++ :-) St. Louis", ["c++", "AT&T", ":-)", "St. Louis"], "c++ at&t abc :-) st._louis"),
        ("买iPad和pad", ["pad"], "买 ipad 和 pad"),
        ("读卡尔·萨根的星河笔记本", ["卡尔·萨根", "星河", "星河笔记本"], "读 卡尔·萨根 的 星河笔记本"),
        ("http://a.test/hong_kong", ["hong kong"], "http://a.test/hong_kong"),
    ],
)
def test_dictionary_entries_stay_whole(text, entries, expected):
    assert tokens(text, keep=entries) == expected


def test_a_dictionary_does_not_outlive_its_run():
    before = tokens("我们喜欢")
    assert tokens("我们喜欢", keep=["们喜"]) == "我 们喜 欢"
    assert tokens("我们喜欢") == before == "我们 喜欢"


def test_stop_words_are_normalised_like_the_text_and_spare_phrases():
    text = "The Bank of Ghana isn't, of course, a course"
    assert tokens(text, stop=["THE", "of", "isn’t", "of course"], keep=["bank of ghana"]) == "bank_of_ghana a course"


def test_simplifying_applies_to_the_text_and_the_lists():
    assert tokens("我們喜歡電影", stop=["我們"], simplify_chinese=True) == "喜欢 电影"


def test_removal_leaves_a_gap():
    assert tokens("one<br\n/>two\n> quoted\nthree", remove=["<[^>]+>", "^>.*"]) == "one two three"


@pytest.mark.parametrize("pattern", ["(open", "a*"])
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(ValidationError, match="remove"):
        PreprocessSettings(remove=[pattern])


def test_the_token_limit_counts_characters():
    longest = "é" * MAX_TOKEN_LENGTH
    assert tokens(f"{longest} {longest}x end") == f"{longest} end"


@pytest.mark.parametrize("code_page", ["cp1252", "latin-1", "cp1251", "mac-roman", "cp437"])
def test_mojibake_is_repaired_line_by_line(code_page):
    sound = "très “réussi” — NÃO"
    garbled = "l’été dernier, déjà".encode().decode(code_page)
    assert repair(f"{sound}\n{garbled}") == (f"{sound}\nl’été dernier, déjà", 1)


@pytest.mark.parametrize(
    "unit",
    [
        ".",
        "1",
        "1,",
        "a.",
        "@",
        "a@",
        "a-",
        "&",
        "&amp;",
        "!",
        "(",
        "www.",
        "/",
        "好a",
        "&lt",
        "://",
        "a-\n",
        "\x1b]",
        "\x1b[1",
        "好 ",
    ],
)
def test_long_runs_do_not_stall_the_patterns(unit):
    # At this length, a pattern that takes quadratic time would run for minutes.
    text = f"start é@http://{unit * 40_000}x é{unit * 40_000}x end"
    for tags in ("none", "strip"):
        found = split_text(text, PreprocessSettings(sentences=True, tags=tags))
        assert (found[0], found[-1]) == ("start", "end")


def test_a_flood_of_combining_marks_takes_linear_time():
    began = time.process_time()
    assert split_text("start a" + "\u0301\u0316" * 100_000 + " end", PreprocessSettings()) == ["start", "end"]
    # Sorting all the marks at once takes half a minute.
    assert time.process_time() - began < 3


def test_a_large_dictionary_is_ready_in_linear_time():
    random = Random(0)
    words = ["".join(random.choices("abcdefghij", k=random.randint(2, 12))) for _ in range(5000)]
    phrases = tuple(" ".join(random.choices(words, k=3)) for _ in range(50_000))
    began = time.process_time()
    assert split_text(phrases[-1], PreprocessSettings(), Lexicon(dictionary=phrases)) == [phrases[-1].replace(" ", "_")]
    assert time.process_time() - began < 2


def test_a_table_without_text_is_refused():
    with pytest.raises(DataError, match="'text'"):
        tokenize(pa.table({"document": [0]}), PreprocessSettings())


def test_a_query_imports_nothing_heavy():
    program = """
import sys
from wordvec_tasks.stages.preprocess.rules import Lexicon, PreprocessSettings, split_text
print(split_text("Hong Kong café", PreprocessSettings(), Lexicon(dictionary=("hong kong",))) == ["hong_kong", "café"])
from wordvec_tasks.stages.preprocess.texts import split_texts
split_texts(["Hong Kong café"], PreprocessSettings(), Lexicon(dictionary=("hong kong",)))
print(*sorted({"numba", "prefect", "pandas", "rjieba", "opencc", "ftfy"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["True"]
