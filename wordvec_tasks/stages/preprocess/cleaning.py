"""Mending text before it is split: mojibake, HTML entities and variant forms of characters."""

import re
import unicodedata
from functools import partial

from wordvec_tasks.stages.preprocess.patterns import ENTITY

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

# Soft hyphens, direction marks, variation selectors and stray byte-order marks would split words or hide in them.
_INVISIBLE = re.compile("[\xad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff]")
_compose = partial(unicodedata.normalize, "NFKC")

# NFKC would map the full-width marks itself, but it passes text with nothing left to change many times faster.
_PLAIN_FORMS = {"’": "'", "´": "'"} | {mark: _compose(mark) for mark in "，！？：；（）～…"}


def repair(text: str) -> tuple[str, int]:
    """The text with its mojibake undone, and the number of lines that this changed."""
    if not _SUSPECT.search(text):
        return text, 0
    from ftfy import fix_encoding

    lines = text.split("\n")
    mended = [fix_encoding(line) if _SUSPECT.search(line) else line for line in lines]
    return "\n".join(mended), sum(map(str.__ne__, lines, mended))


def normalize(text: str) -> str:
    """Decode entities and apply NFKC. No line end is added or lost."""
    if "&" in text:
        text = ENTITY.sub(_decode, text)
    if text.isascii():
        return text
    text = _INVISIBLE.sub("", text)
    for variant, plain in _PLAIN_FORMS.items():
        text = text.replace(variant, plain)
    return "\n".join(map(_compose, text.split("\n")))


def _decode(entity: re.Match[str]) -> str:
    from ftfy.fixes import unescape_html

    decoded = unescape_html(f"&{entity[1]}")
    return " " if decoded.isspace() else decoded
