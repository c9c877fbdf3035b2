"""Chinese words and characters. The libraries load their dictionaries on first use, and are never altered."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np

from wordvec_tasks.compute.arrays import Array
from wordvec_tasks.stages.preprocess.patterns import HAN

COMMON_HAN = range(0x4E00, 0xA000)
"""The main block of Han characters. Normalising changes none of them."""

_SEPARATOR = "[ \t\xa0\u3000/|]"
MAY_BE_SEGMENTED = f"{HAN.pattern}{_SEPARATOR}+{HAN.pattern}(?s:.*{HAN.pattern})?{_SEPARATOR}+{HAN.pattern}"
"""What every segmented text holds. Arrow reads this pattern too."""

_GAP = re.compile(f"{_SEPARATOR}(?<={HAN.pattern}.){_SEPARATOR}*+(?={HAN.pattern})")
_RUN = re.compile(f"{HAN.pattern}+")
_FUNCTION_WORD = re.compile("[的了很是我也都]")
_CLAUSE_LENGTH = 8

# GB 2312 lists these, but simplified text hardly uses them.
_MOSTLY_TRADITIONAL = "後於麽"


def is_segmented(text: str) -> bool:
    """Whether the spaces in this Chinese text separate words. In reviews and subtitles, they separate clauses."""
    if text.isascii() or (gaps := len(_GAP.findall(text))) < 2:
        return False
    runs = _RUN.findall(text)
    if 3 * gaps < len(runs):
        return False
    longer = [run for run in runs if len(run) > 2]
    clauses = sum(len(run) >= _CLAUSE_LENGTH or bool(_FUNCTION_WORD.search(run)) for run in longer)
    short = len(runs) - len(longer)
    return 3 * short >= len(runs) and short > 4 * clauses


def segment(runs: str, as_simplified: bool) -> str:
    """Put spaces between the words of each line. The lines must hold no spaces yet.

    The segmenter knows only simplified words. `as_simplified` shows it those, and cuts the text at the same places.
    """
    import rjieba

    # One call for all lines, since each call gives up the GIL and must then wait for it.
    if not as_simplified:
        return " ".join(rjieba.cut(runs))
    written = _codes(runs)
    shown = written + _steps_to_simplified().take(written, mode="clip")
    if np.array_equal(written, shown):
        return " ".join(rjieba.cut(runs))
    spaced = _codes(" ".join(rjieba.cut(_text(shown)))).copy()
    spaced[np.flatnonzero(spaced != ord(" "))] = written
    return _text(spaced)


def simplify(text: str) -> str:
    return _converter()(text) if HAN.search(text) else text


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


@cache
def _steps_to_simplified() -> Array:
    """What to add to each code point. It is 0 for a character that simplified text also uses, such as `乾`."""
    characters = list(map(chr, COMMON_HAN))
    steps = np.zeros(COMMON_HAN.stop + 1, np.int32)
    for written, simple in zip(characters, _converter()("\n".join(characters)).split("\n"), strict=True):
        if written != simple and (written in _MOSTLY_TRADITIONAL or not written.encode("gb2312", "ignore")):
            steps[ord(written)] = ord(simple) - ord(written)
    return steps


def _codes(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), "<i4")


def _text(codes: Array) -> str:
    return str(codes.data, "utf-32-le")
