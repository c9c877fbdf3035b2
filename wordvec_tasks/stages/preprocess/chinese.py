"""Chinese words and characters. The libraries load their dictionaries on first use, and are never altered."""

from collections.abc import Callable
from functools import cache

from wordvec_tasks.stages.preprocess.patterns import HAN, TORN_WORD


def segment(runs: list[str]) -> list[str]:
    """Put spaces between the words of each run of letters."""
    if not runs:
        return []
    import rjieba

    # One call for all, since each call gives up the GIL and must then wait for it.
    spaced = " ".join(rjieba.cut("\n".join(runs)))
    return TORN_WORD.sub(lambda torn: f" {torn[0].replace(' ', '')} ", spaced).split("\n")


def simplify(text: str) -> str:
    return _converter()(text) if HAN.search(text) else text


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert
