"""Tokens of the form `word/TAG`."""

import re

TAG = re.compile("(.)/[^/0-9][^/]*$")
"""The last character of a word, and its tag. Arrow reads this pattern too."""


def split_tag(token: str) -> tuple[str, str]:
    """The word, and the tag with its slash."""
    tag = TAG.search(token)
    return (token[: tag.end(1)], token[tag.end(1) :]) if tag else (token, "")


def unbracket(token: str) -> str:
    """The People's Daily corpus brackets compounds, as in `[中央/n 电视台/n]nt`."""
    return re.sub(r"^\[(?=[^/\]]+/)|(?<=[A-Za-z])\][A-Za-z]+$", "", token) if "/" in token else token
