"""From texts to rows of tokens, applying the rules once to each distinct chunk between spaces."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import Bytes, Flags, Ids
from wordvec_tasks.stages.preprocess import patterns
from wordvec_tasks.stages.preprocess.cleaning import SUSPECT, repair
from wordvec_tasks.stages.preprocess.interning import GAP, RUN, SINGLE, intern
from wordvec_tasks.stages.preprocess.rows import Rows
from wordvec_tasks.stages.preprocess.rules import Rules


def _kind_in_words(character: str) -> int:
    if patterns.WORD.match(character):
        return RUN
    return SINGLE if patterns.TOKEN.match(character) else GAP


_BY_SPACE: Bytes = np.array([GAP if chr(byte) in patterns.ASCII_SPACES else RUN for byte in range(256)], np.uint8)
_BY_WORD: Bytes = np.array([_kind_in_words(chr(byte)) for byte in range(256)], np.uint8)


@dataclass(frozen=True)
class Batch:
    documents: Ids
    """The document of each row."""
    rows: Rows
    tally: Counter[str]
    """What was mended or dropped on the way here."""


def split(documents: pa.Table, rules: Rules) -> Batch:
    """A row of tokens for each row of text, with punctuation, stop words and sentence breaks still in it."""
    tally: Counter[str] = Counter()
    texts = documents["text"].cast(pa.string()).fill_null("").combine_chunks()
    if rules.mends:
        texts, tally["repaired"] = _repair(texts)
    if rules.settings.remove and len(texts):
        remains, matches = zip(*map(rules.cut_unwanted, texts.to_pylist()), strict=True)
        texts, tally["removed_matches"] = pa.array(remains, pa.string()), sum(matches)
    return Batch(documents["document"].to_numpy(), _spell(intern(texts, _BY_SPACE), rules), tally)


def matches(texts: pa.StringArray, pattern: str) -> Flags:
    return as_flags(pc.match_substring_regex(texts, pattern))


def as_flags(booleans: pa.BooleanArray) -> Flags:
    flags: Flags = booleans.to_numpy(zero_copy_only=False, writable=True)
    return flags


def _repair(texts: pa.StringArray) -> tuple[pa.StringArray, int]:
    suspect = ~as_flags(pc.string_is_ascii(texts))
    suspect[suspect] = matches(texts.filter(suspect), SUSPECT)
    if not suspect.any():
        return texts, 0
    mended, lines = zip(*map(repair, texts.filter(suspect).to_pylist()), strict=True)
    return pc.replace_with_mask(texts, pa.array(suspect), pa.array(mended, pa.string())), sum(lines)


def _spell(chunks: Rows, rules: Rules) -> Rows:
    """Replace each chunk by its tokens. Plain chunks, which are most, never become Python strings."""
    intricate = _intricate(chunks.words, rules)
    plain = chunks.words.filter(~intricate)
    if rules.settings.lowercase:
        plain = pc.ascii_lower(plain)
    if not rules.finds_words and not intricate.any():
        return chunks if plain.equals(chunks.words) else replace(chunks, words=plain).distinct()
    spelled = pa.array(rules.spell(chunks.words.filter(intricate).to_pylist()), pa.string())
    parts = intern(plain, _BY_WORD if rules.finds_words else _BY_SPACE) + intern(spelled, _BY_SPACE)
    row_of = np.where(intricate, len(plain) + np.cumsum(intricate), np.cumsum(~intricate)) - 1
    return chunks.expand(parts.distinct(), row_of)


def _intricate(chunks: pa.StringArray, rules: Rules) -> Flags:
    """Which chunks need more than a table of ASCII characters."""
    if rules.settings.tags != "none":
        return np.ones(len(chunks), np.bool_)
    signs = [patterns.NOT_PLAIN if rules.finds_words else r"[^\x00-\x7f]"]
    signs += [rf"\x{ord(mark):02x}" for mark in rules.terms.ascii_marks]
    if rules.settings.sentences:
        signs.append(patterns.MAY_END_SENTENCE)
    intricate = ~as_flags(pc.ascii_is_alnum(chunks))
    intricate[intricate] = matches(chunks.filter(intricate), "|".join(signs))
    return intricate
