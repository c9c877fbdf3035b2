"""Telling whether a corpus is in a script whose words we cannot find."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.preprocess.patterns import HAN
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings

_UNSPACED = {
    "Japanese": r"[\p{Hiragana}\p{Katakana}]",
    "Thai": r"\p{Thai}",
    "Lao": r"\p{Lao}",
    "Khmer": r"\p{Khmer}",
    "Burmese": r"\p{Myanmar}",
}

# Even formal Japanese has more kana than this for each Han character, and Chinese that quotes some has far fewer.
_KANA_PER_HAN = 0.25


def count_characters(words: pa.Table) -> dict[str, int]:
    """The characters in all the tokens, and in those that hold Han or another unspaced script."""
    words = words.append_column("characters", pc.multiply(pc.utf8_length(words["word"]), words["count"]))
    totals = {"all": pc.sum(words["characters"]).as_py()}
    words = words.filter(pc.invert(pc.string_is_ascii(words["word"])))
    for script, pattern in (_UNSPACED | {"Han": HAN.pattern}).items():
        totals[script] = pc.sum(words["characters"].filter(pc.match_substring_regex(words["word"], pattern))).as_py()
    return {script: total for script, total in totals.items() if total}


def check_segmentable(shards: list[dict[str, int]], settings: PreprocessSettings) -> None:
    """Refuse a corpus that is mostly in a script that we cannot segment. `shards` are from `count_characters`."""
    if settings.tokenizer != "words" or settings.tags != "none":
        return
    characters = sum(map(Counter, shards), Counter[str]())
    if characters["Japanese"] > _KANA_PER_HAN * characters["Han"]:
        characters["Japanese"] += characters["Han"]
    unspaced = sum(characters[script] for script in _UNSPACED)
    if 2 * unspaced > characters["all"]:
        language = max(_UNSPACED, key=characters.__getitem__)
        raise DataError(
            f"The corpus is mostly {language}, which has no spaces between its words and which wordvec cannot segment. "
            "Segment it first, with spaces between the words, and set preprocess.tokenizer=whitespace."
        )
