"""From texts to rows of tokens, applying the rules once to each distinct chunk between spaces."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import Bytes, Flags, Ids, Longs
from wordvec_tasks.compute.numbering import bytes_of, number_words, words_of
from wordvec_tasks.compute.threads import spread
from wordvec_tasks.stages.preprocess import chinese, patterns
from wordvec_tasks.stages.preprocess.clauses import is_only_han, space_clauses
from wordvec_tasks.stages.preprocess.cleaning import MAY_HOLD_TERMINAL_CODE, SUSPECT
from wordvec_tasks.stages.preprocess.hyphens import MAY_BREAK_WORD
from wordvec_tasks.stages.preprocess.interning import GAP, RUN, SINGLE, distinct, intern
from wordvec_tasks.stages.preprocess.rows import Rows
from wordvec_tasks.stages.preprocess.rules import Rules


def _kind_in_words(character: str) -> int:
    if patterns.WORD.match(character):
        return RUN
    return SINGLE if patterns.TOKEN.match(character) else GAP


_BY_SPACE: Bytes = np.array([GAP if chr(byte) in patterns.ASCII_SPACES else RUN for byte in range(256)], np.uint8)
_BY_WORD: Bytes = np.array([_kind_in_words(chr(byte)) for byte in range(256)], np.uint8)

_MAY_NEED_PREPARING = "|".join([SUSPECT, MAY_HOLD_TERMINAL_CODE, MAY_BREAK_WORD, chinese.MAY_BE_SEGMENTED])
_BYTES_TO_SEGMENT_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Batch:
    documents: Ids
    """The document of each row."""
    rows: Rows
    tally: Counter[str]
    """What was mended or dropped on the way here."""


def split(documents: pa.Table, rules: Rules, workers: int | None) -> Batch:
    """A row of tokens for each row of text, with punctuation, stop words and sentence breaks still in it."""
    tally: Counter[str] = Counter()
    if "tokens" in documents.column_names:
        return Batch(documents["document"].to_numpy(), _given(documents["tokens"].combine_chunks()), tally)
    texts, segmented = _prepare(_texts_of(documents), rules, tally)
    if segmented.all() or not segmented.any():
        rows = _spell(intern(texts, _BY_SPACE), rules, bool(segmented.any()), workers)
    else:
        raw, given = (intern(texts.filter(segmented == kind), _BY_SPACE) for kind in (False, True))
        each_text = Rows(np.arange(len(texts) + 1), np.arange(len(texts), dtype=np.int32), texts)
        rows = _replace(each_text, segmented, _spell(raw, rules, False, workers), _spell(given, rules, True, workers))
    return Batch(documents["document"].to_numpy(), rows, tally)


def matches(texts: pa.StringArray, pattern: str) -> Flags:
    return as_flags(pc.match_substring_regex(texts, pattern))


def as_flags(booleans: pa.BooleanArray) -> Flags:
    flags: Flags = booleans.to_numpy(zero_copy_only=False, writable=True)
    return flags


def _given(lists: pa.ListArray) -> Rows:
    """Lists of tokens, kept as they are."""
    offsets = lists.offsets.to_numpy().astype(np.int64)
    return Rows(offsets - offsets[0], *number_words(lists.flatten()))


def _texts_of(documents: pa.Table) -> pa.StringArray:
    texts = documents["text"].cast(pa.string())
    texts = texts.fill_null("") if texts.null_count else texts
    return texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()


def _prepare(texts: pa.StringArray, rules: Rules, tally: Counter[str]) -> tuple[pa.StringArray, Flags]:
    """The prepared texts, and which of them are segmented. Only those that may need it become Python strings."""
    chosen = np.full(len(texts), bool(rules.settings.remove))
    if rules.mends and not rules.settings.remove:
        chosen = _holds_unusual_byte(texts)
        chosen[chosen] = matches(texts.filter(chosen), _MAY_NEED_PREPARING)
    written = texts.filter(chosen).to_pylist()
    prepared = [rules.prepare(text, tally) for text in written]
    segmented = np.full(len(texts), rules.is_segmented(""))
    segmented[chosen] = list(map(rules.is_segmented, prepared))
    if prepared != written:
        texts = pc.replace_with_mask(texts, pa.array(chosen), pa.array(prepared, pa.string()))
    return texts, segmented


def _holds_unusual_byte(texts: pa.StringArray) -> Flags:
    """A control code or anything beyond ASCII: as signed numbers, both are below a space. An empty text may too."""
    text, bounds = bytes_of(texts)
    # The zeros after the last text are left out.
    unusual: Flags = np.minimum.reduceat(text.view(np.int8), bounds)[:-1] < ord(" ")
    return unusual


def _spell(chunks: Rows, rules: Rules, segmented: bool, workers: int | None) -> Rows:
    """Replace each chunk by its tokens. Plain chunks, which are most, never become Python strings."""
    intricate = _intricate(chunks.words, rules)
    plain = chunks.words.filter(~intricate) if intricate.any() else chunks.words
    if rules.settings.lowercase:
        plain = pc.ascii_lower(plain)
    if not rules.finds_words and not intricate.any():
        return chunks if plain.equals(chunks.words) else distinct(replace(chunks, words=plain))
    others = _spell_intricate(chunks.words.filter(intricate), rules, segmented, workers)
    return _replace(chunks, intricate, intern(plain, _BY_WORD if rules.finds_words else _BY_SPACE), others)


def _spell_intricate(chunks: pa.StringArray, rules: Rules, segmented: bool, workers: int | None) -> Rows:
    def by_rules(pieces: pa.StringArray) -> pa.StringArray:
        return pa.array(rules.spell(pieces.to_pylist(), segmented), pa.string())

    # Dictionary terms and OpenCC's phrases may reach across the marks between clauses.
    if not rules.finds_words or rules.terms or rules.settings.simplify_chinese:
        return intern(by_rules(chunks), _BY_SPACE)
    clauses = intern(space_clauses(chunks), _BY_SPACE)
    is_han = is_only_han(clauses.words)
    han, others = clauses.words.filter(is_han), clauses.words.filter(~is_han)
    if segmented or not len(han):
        spelled = [by_rules(others), han]
    else:
        # The segmenter gives up the GIL, so that other threads can go on meanwhile.
        jobs = [partial(by_rules, others), *(partial(_segment, piece, rules) for piece in _slices(han))]
        spelled = spread(lambda job: job(), jobs, workers)
    return clauses.expand(intern(pa.concat_arrays(spelled), _BY_SPACE), _places(is_han))


def _slices(texts: pa.StringArray) -> list[pa.StringArray]:
    slice_of = pc.binary_length(texts).to_numpy().cumsum() // _BYTES_TO_SEGMENT_AT_ONCE
    cuts = [0, *(np.flatnonzero(np.diff(slice_of)) + 1).tolist(), len(texts)]
    return [texts[start:end] for start, end in pairwise(cuts)]


def _segment(runs: pa.StringArray, rules: Rules) -> pa.StringArray:
    lines = pc.binary_join(pa.ListArray.from_arrays([0, len(runs)], runs), "\n")[0].as_py()
    spaced = np.frombuffer(f"\n{chinese.segment(lines, rules.second_edition)}\n".encode(), np.uint8)
    return words_of(spaced, np.flatnonzero(spaced == ord("\n"))).cast(pa.string())


def _replace(rows: Rows, flagged: Flags, for_others: Rows, for_flagged: Rows) -> Rows:
    """Replace each word by a row. The flagged words take those of `for_flagged` in order, and the rest the others."""
    return rows.expand(distinct(for_others + for_flagged), _places(flagged))


def _places(flagged: Flags) -> Longs:
    """Where each item lands when the flagged ones are moved behind the others."""
    return np.where(flagged, np.count_nonzero(~flagged) + np.cumsum(flagged), np.cumsum(~flagged)) - 1


def _intricate(chunks: pa.StringArray, rules: Rules) -> Flags:
    """Which chunks need more than a table of ASCII characters."""
    intricate = ~as_flags(pc.ascii_is_alnum(chunks))
    intricate[intricate] = matches(chunks.filter(intricate), rules.not_plain)
    return intricate
