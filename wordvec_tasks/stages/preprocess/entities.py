"""HTML entities in text, with or without their semicolon."""

import html
import re
from html.entities import html5

# An entity may have been escaped again, as in `&amp;quot;`.
_CLOSED = re.compile("&(?:amp;){0,3}(#?[0-9A-Za-z]{1,24};)")

# HTML lets its oldest names go without a semicolon. Scraped text has also lost it after these, which are no words.
_MARKS = ["apos", "emsp", "ensp", "hellip", "ldquo", "lsquo", "mdash", "ndash", "rdquo", "rsquo", "thinsp"]
_NAMES = "|".join(sorted([*(name for name in html5 if not name.endswith(";")), *_MARKS], key=len, reverse=True))
# Before `=`, the name is a parameter of a URL.
_OPEN = re.compile(rf"&(#[0-9]{{2,7}}+|#[xX][0-9A-Fa-f]{{2,6}}+|(?>{_NAMES}))(?!\w{{0,24}}=)", re.ASCII)

_WORDS = {"acute", "cent", "copy", "divide", "micro", "not", "para", "pound", "sect", "shy", "thorn", "times", "yen"}
_STARTS_OF_WORDS = _WORDS | {"amp", "curren", "deg", "eth", "macr", "reg", "uml"}


def decode_entities(text: str) -> str:
    """No line end is added."""
    return _CLOSED.sub(_decode_closed, text)


def decode_open_entities(text: str) -> str:
    """Those without a semicolon, such as `&nbsp`. `cut&copy` and `&region` are ordinary text."""
    return _OPEN.sub(_decode_open, text)


def _decode_closed(entity: re.Match[str]) -> str:
    from ftfy.fixes import unescape_html

    return _on_one_line(unescape_html(f"&{entity[1]}"))


def _decode_open(entity: re.Match[str]) -> str:
    name, text = entity[1], entity.string
    before, after = text[entity.start() - 1 : entity.start()], text[entity.end() : entity.end() + 1]
    if name in _WORDS and before.isascii() and before.isalpha():
        return entity[0]
    if (name in _STARTS_OF_WORDS and after.islower()) or (name.isupper() and after.isascii() and after.isalpha()):
        return entity[0]
    return _on_one_line(html.unescape(f"&{name};"))


def _on_one_line(decoded: str) -> str:
    return " " if decoded.isspace() else decoded
