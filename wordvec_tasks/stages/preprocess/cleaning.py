"""Mending text before it is split: mojibake, terminal codes and variant forms of characters."""

import re
import unicodedata
from functools import partial

import regex

from wordvec_tasks.stages.preprocess.patterns import URL_TO_WIDE_MARK, WIDE_COMMA_IN_DIGITS

_CODE_PAGES = ("latin-1", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1257", "iso8859-2", "mac-roman", "cp437")


def _misread(first: int, last: int, code_page: str) -> str:
    return f"[{bytes(range(first, last + 1)).decode(code_page, 'ignore')}]"


SUSPECT = "|".join(
    [
        "[\x80-\x9f]",
        "[ÂÃÅÎÐÙ][ ?\ufffd]",
        *(_misread(0xC2, 0xF4, page) + _misread(0x80, 0xBF, page) for page in _CODE_PAGES),
    ]
)
"""What mojibake holds: a control code, or the start of a UTF-8 sequence read in a code page. Arrow reads it too.

ftfy is slow, and this spares it nearly every line of sound text.
"""
_SUSPECT = re.compile(SUSPECT)
_MAY_BE_SUSPECT = re.compile(f"[\x80-\x9f{''.join(_misread(0xC2, 0xF4, page)[1:-1] for page in _CODE_PAGES)}]")
# ftfy looks at only a few characters around those that are not ASCII, so it is spared the rest of a line.
_FAR_FROM_DAMAGE = re.compile("(?<=[ -~]{16})([ -~]+)(?=[ -~]{16})")

MAY_HOLD_TERMINAL_CODE = "[\x1b\x08]"
"""For Arrow."""

# From ECMA-48. Group 1 has the codes that change how text looks, and so may stand inside a word: colours, erasing to
# the end of the line, titles and links, and character sets. The other codes move the cursor.
_TERMINAL_CODE = re.compile(
    r"\x1b(?:(\[[0-?]*+[mK]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-9A-Z])|\[[0-?]*+[!-/]*+[@-~]|[78=>M])"
)
# Manual pages print a character over itself for bold, and over `_` to underline it.
_OVERSTRUCK = re.compile(r"_\x08(?=\S)|(\S)\x08(?=\1)")

# Sorting marks takes quadratic time, so a run far longer than any language has is normalised in pieces.
_MOST_MARKS = 500
_MARKS = regex.compile(rf"([\p{{M}}\uff9e\uff9f]{{{_MOST_MARKS}}})")

# Soft hyphens, direction marks, variation selectors and stray byte-order marks would split words or hide in them.
_INVISIBLE = re.compile("[\xad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff]")
_compose = partial(unicodedata.normalize, "NFKC")

# NFKC would map the full-width marks itself, but it passes text with nothing left to change many times faster.
_PLAIN_FORMS = {"’": "'", "´": "'"} | {mark: _compose(mark) for mark in "，！？：；（）～…"}


def repair(text: str) -> tuple[str, int]:
    """The text with its mojibake undone, and the number of lines that this changed."""
    if text.isascii() or not (first := _MAY_BE_SUSPECT.search(text)) or not _SUSPECT.search(text, first.start()):
        return text, 0
    lines = text.split("\n")
    mended = [_repair_line(line) if _SUSPECT.search(line) else line for line in lines]
    return "\n".join(mended), sum(map(str.__ne__, lines, mended))


def _repair_line(line: str) -> str:
    from ftfy import fix_encoding

    parts = _FAR_FROM_DAMAGE.split(line)
    parts[::2] = fix_encoding("\n".join(parts[::2])).split("\n")
    return "".join(parts)


def strip_terminal_codes(text: str) -> tuple[str, int]:
    """The text as a terminal would show it, and the number of codes that were taken out."""
    codes = overstruck = 0
    if "\x1b" in text:
        text, codes = _TERMINAL_CODE.subn(lambda code: "" if code[1] else " ", text)
    if "\x08" in text:
        text, overstruck = _OVERSTRUCK.subn("", text)
    return text, codes + overstruck


def space_wide_marks(text: str) -> str:
    """Part full-width marks from the URL or number before them. After NFKC they would pass for a part of it."""
    if text.isascii():
        return text
    text = URL_TO_WIDE_MARK.sub(lambda url: f"{url[1]} {url[2]}" if url[2] else url[1], text)
    return WIDE_COMMA_IN_DIGITS.sub(" ，", text)


def normalize(text: str) -> str:
    """Delete invisible characters and apply NFKC. No line end is added or lost."""
    if text.isascii():
        return text
    text = _INVISIBLE.sub("", text)
    for variant, plain in _PLAIN_FORMS.items():
        text = text.replace(variant, plain)
    return "\n".join([_compose(line) if len(line) < _MOST_MARKS else _compose_long(line) for line in text.split("\n")])


def _compose_long(line: str) -> str:
    return "".join(map(_compose, _MARKS.split(line, concurrent=False)))
