"""The shapes of words, links and sentence ends.

Each repeat is bounded, or possessive and tried once, so that matching takes linear time.
"""

import re
from collections.abc import Iterator

import regex

ASCII_SPACES = "\t\n\v\f\r "
CHUNK = re.compile(f"[^{ASCII_SPACES}]+")
OTHER_SPACE = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")

SENTENCE_BREAK = "\u2029"
"""Stands among the tokens where a sentence ends. Being white space, it is no token of any text."""

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
HAN = re.compile(f"[{_HAN}]")

# From here on, a "letter" is a letter, mark or digit of any script but Han.
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_HAN}]]"
_CASED = r"[\p{Lu}\p{Ll}]"
_JOINER = r"['\u200c\u200d]|(?<=\d)\.(?=\d)|(?<=\d),(?=\d{3}(?!\d))"
_INITIALS = rf"{_CASED}(?:\.{_CASED}(?!{_LETTER}))++\.?+"
_WORD = rf"(?>{_INITIALS}|(?!\p{{M}}){_LETTER}++(?:(?:{_JOINER}){_LETTER}++)*+)"
_MARK = rf"[^\s\p{{Cc}}\p{{Cf}}\p{{L}}\p{{N}}{_HAN}]"

LETTER = regex.compile(_LETTER, regex.V1)
WORD = regex.compile(_WORD, regex.V1)
LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")

TOKEN = regex.compile(
    rf"([{_MARK}[\n{SENTENCE_BREAK}]]|{_WORD}(?![{_HAN}]))|({_WORD}?[{_HAN}]++(?:{_WORD}[{_HAN}]*+)*+)",
    regex.V1,
)
"""Group 1 is a finished token, or a line end; group 2 is a run that holds Han and has yet to be segmented."""

TORN_WORD = re.compile(f"(?<![^{_HAN} \n])[^{_HAN} \n]++(?: [^{_HAN} \n]++)++")
"""A word of another script, such as `café`, which the Chinese segmenter has cut into pieces."""

_URL_END = rf"(?:{_LETTER}|[/=_#%&+~@$\-])"
_URL_PIECE = rf"[.,;:!?'*]*+(?:{_URL_END}++|\((?:{_URL_END}|[.,']){{1,200}}+\))"
_URL = rf"(?:[A-Za-z][A-Za-z0-9]{{1,15}}+://|(?:www|WWW)\.(?={_LETTER}))(?:{_URL_PIECE})++"
_LABEL = rf"{_LETTER}(?:{_LETTER}|-){{0,62}}+"
_EMAIL = rf"{_LETTER}(?:{_LETTER}|[._%+\-]){{0,63}}+@{_LABEL}(?:\.{_LABEL}){{1,8}}+"
LINK = regex.compile(rf"(?<!{_LETTER})({_URL}|{_EMAIL})", regex.V1)
LINK_HINT = re.compile(r"://|@|www\.|WWW\.")

_WIDE_MARKS = "，；：！？（）…﹐﹔﹕﹖﹗"
URL_TO_WIDE_MARK = re.compile(rf"((?:://|www\.|WWW\.)[^\s{_HAN}{_WIDE_MARKS}]*+)([{_WIDE_MARKS}]?)")
WIDE_COMMA_IN_DIGITS = re.compile("，(?<=[0-9]，)(?=[0-9])")

_MAY_JOIN = r"[A-Za-z0-9]'[A-Za-z0-9]|[0-9][.,][0-9]|(?:^|[^A-Za-z0-9])[A-Za-z]\.[A-Za-z](?:[^A-Za-z0-9]|$)"
NOT_PLAIN = rf"[^\x00-\x7f]|{_MAY_JOIN}|{LINK_HINT.pattern}|&#?[0-9A-Za-z]"
"""For Arrow. Where this finds nothing, the tokens are just runs of ASCII letters and digits, and single marks."""

_TITLES = "mr|mrs|ms|dr|prof|rev|hon|gen|col|capt|lt|sgt|sen|gov|st|mt|jr|sr|vs|cf|fig|vol|pp|etc|inc|ltd|corp"
_SHORTENED = rf"(?<!{_LETTER})(?:(?i:{_TITLES})|(?!I)\p{{Lu}}|{_CASED}\.{_CASED})"
_STOPS = "!?。！？।؟"
_CLOSERS = r"""["')\]”’»」』》）】]*+"""
SENTENCE_END = regex.compile(
    rf"(?:[{_STOPS}]|\.(?<!\.\.|{_SHORTENED}\.)(?={_CLOSERS}(?:[\s{_HAN}]|\Z)))[.{_STOPS}]*+{_CLOSERS}", regex.V1
)
MAY_END_SENTENCE = "[.!?]"
"""For Arrow: the ASCII text in which `SENTENCE_END` can match."""


def lines_with(hint: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each line in which the hint is found, so that a slow search can skip the other lines."""
    end = 0
    while found := hint.search(text, end):
        end = text.find("\n", found.end()) + 1 or len(text)
        yield text.rfind("\n", 0, found.start()) + 1, end
