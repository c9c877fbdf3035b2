"""Multi-word terms: runs of words that stay together far more often than chance would have it."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import Array, Doubles, Ids, Longs, offsets_of
from wordvec_tasks.compute.words import ids_of
from wordvec_tasks.core.errors import require_range
from wordvec_tasks.query.arguments import require_whole
from wordvec_tasks.query.words import Words
from wordvec_tasks.stages.graph import DOCUMENTS
from wordvec_tasks.stages.preprocess.duplicates import fingerprint, later_copies
from wordvec_tasks.stages.preprocess.lexicon import Lexicon
from wordvec_tasks.stages.preprocess.patterns import HAN
from wordvec_tasks.stages.preprocess.rules import Rules, rules_for
from wordvec_tasks.stages.preprocess.tokenize import Tokenization
from wordvec_tasks.store.parquet import read_groups

_GAP = -1
_POSITIONS_AT_ONCE = 1 << 21
_LONGEST = 10
_SAMPLE = 300  # Documents from each part, and characters from each of those.
# A run that a longer term holds this often is only a piece of it.
_PIECE_SHARE = 0.75
# What `preprocess.dictionary` would take for a frequency or a tag from jieba's format.
_LIKE_A_COLUMN = re.compile(rf" \d+ [a-z]{{1,4}}$|{HAN.pattern}.* (?:\d+|[a-z]{{1,4}})$")


@dataclass(frozen=True)
class Phrase:
    phrase: str
    """As `preprocess.dictionary` reads it."""
    count: int
    score: float


@dataclass(frozen=True)
class _Runs:
    """The frequent runs of one length. Each is its `heads` and its `tails` run, one word shorter, overlapped."""

    heads: Longs
    tails: Longs
    counts: Longs


def find_phrases(release: Words, top: int | None, min_count: int, min_score: float, max_words: int) -> list[Phrase]:
    """See `Release.phrases`."""
    require_whole("top", 1 if top is None else top, 1)
    require_range("min_count", min_count, 2)
    require_range("min_score", min_score, -1, 1)
    require_whole("max_words", max_words, 2, _LONGEST)
    rules = rules_for(release.settings.preprocess, release.lexicon)
    known = release.spelled(np.flatnonzero(release.occurs).tolist())
    # A word that starts with a mark could be read as a comment, a quotation or a formula.
    words = sorted({rules.word_of(word) for word in known if word[0].isalnum() and word.isprintable()})
    # One word more than is listed shows which runs are pieces of longer boilerplate.
    levels = _count_runs(_word_ids(release, rules, release.lexicon, words), len(words), min_count, max_words + 1)
    scores = [_cohesion(levels[:length]) for length in range(2, len(levels) + 1)]
    separator = "" if rules.finds_words and _is_unspaced(release) else " "
    found = []
    for length, (runs, longer) in enumerate(pairwise(levels[1:]), 2):
        listed, held = scores[length - 2] >= min_score, scores[length - 1] >= min_score
        for pieces in longer.heads[held], longer.tails[held]:
            listed[pieces[longer.counts[held] >= _PIECE_SHARE * runs.counts[pieces]]] = False
        spelled = np.stack([_part(levels[:length], at, 1)[listed] for at in range(length)], axis=1).tolist()
        for ids, count, score in zip(spelled, runs.counts[listed], scores[length - 2][listed], strict=True):
            found.append(Phrase(_entry([words[id] for id in ids], separator), int(count), float(score)))
    return sorted(found, key=lambda phrase: (-phrase.score, phrase.phrase))[:top]


def _word_ids(release: Words, rules: Rules, lexicon: Lexicon, words: list[str]) -> Iterator[Ids]:
    """The text as places in `words`, with a gap for any other token and between documents.

    The stored tokens no longer show where punctuation and stop words stood, so the documents are split again.
    """
    tags = "none" if rules.settings.tags == "none" else "strip"
    settings = rules.settings.model_copy(update={"punctuation": "keep", "tags": tags})
    lexicon = Lexicon(dictionary=(*lexicon.dictionary, *(entry for entry in lexicon.stopwords if " " in entry)))
    parts, known = release.reader.parts(DOCUMENTS), pa.array(words, pa.string())
    copies = [np.empty(0, np.int32)] * len(parts)
    if settings.deduplicate:
        prints = [fingerprint(read_groups(part, ["document", "text"])) for part in parts]
        copies = later_copies(lambda: prints)
    for part, duplicates in zip(parts, copies, strict=True):
        last = -1
        for table in Tokenization(settings, lexicon).run(read_groups(part, ["document", "text", "tokens"]), duplicates):
            rows, documents = table["tokens"].chunk(0), table["document"].to_numpy()
            ids = ids_of(rows.values.dictionary, known, _GAP).take(rows.values.indices.to_numpy())
            yield np.insert(ids, rows.offsets.to_numpy()[:-1][np.diff(documents, prepend=last) != 0], _GAP)
            last = documents[-1] if len(documents) else last


def _count_runs(text: Iterable[Ids], words: int, min_count: int, longest: int) -> list[_Runs]:
    """The runs of each length from 1. Only two frequent runs that overlap can make a frequent longer one."""
    # Each position holds the number of the frequent run that starts there, of the length reached so far.
    codes, _ = _on_disk(text, np.int32)
    starts = range(0, len(codes), _POSITIONS_AT_ONCE)
    counts = np.zeros(words, np.int64)
    for start in starts:
        counts += np.bincount(codes[start : start + _POSITIONS_AT_ONCE] + 1, minlength=words + 1)[1:]
    levels = [_Runs(np.arange(words), np.arange(words), counts)]
    for _ in range(longest - 1):
        tallies = (np.concatenate(np.unique(_pairs(codes, start)[1], return_counts=True)) for start in starts)
        keys, counts = _add_up(tallies, counts, min_count)
        levels.append(_Runs(keys >> 32, keys & 0xFFFFFFFF, counts))
        for start in starts:
            places, pairs = _pairs(codes, start)
            codes[start : start + _POSITIONS_AT_ONCE] = _GAP
            codes[places] = ids_of(pa.array(pairs), pa.array(keys), _GAP)
    return levels


def _pairs(codes: Ids, start: int) -> tuple[Longs, Longs]:
    """The positions of one stretch at which two runs overlap, and both their numbers as one key."""
    stretch = codes[start : start + _POSITIONS_AT_ONCE + 1]
    places = np.flatnonzero((stretch[:-1] != _GAP) & (stretch[1:] != _GAP))
    return start + places, stretch[places].astype(np.int64) << 32 | stretch[places + 1]


def _add_up(tallies: Iterable[Longs], head_counts: Longs, min_count: int) -> tuple[Longs, Longs]:
    """The frequent keys and their totals, a range of heads at a time. A tally is sorted keys, then their counts."""
    stored, offsets = _on_disk(tallies, np.int64)
    halves = [stored[start:stop].reshape(2, -1) for start, stop in pairwise(offsets)]
    cuts = np.flatnonzero(np.diff(head_counts.cumsum() // _POSITIONS_AT_ONCE)) + 1
    frequent = []
    for bounds in pairwise(np.array([0, *cuts, len(head_counts)]) << 32):
        keys, counts = np.hstack([tally[:, slice(*tally[0].searchsorted(bounds))] for tally in halves])
        order = keys.argsort(kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        totals = np.stack([keys[order[firsts]], np.add.reduceat(counts[order], firsts)])
        frequent.append(totals[:, totals[1] >= min_count])
    keys, counts = np.hstack(frequent)
    return keys, counts


def _on_disk(pieces: Iterable[Array], dtype: type[np.generic]) -> tuple[Array, Longs]:
    """The pieces end to end in a nameless file, and where each starts. A last gap keeps the file from being empty."""
    with tempfile.TemporaryFile() as file:
        lengths = [file.write(piece.astype(dtype, copy=False).data) // np.dtype(dtype).itemsize for piece in pieces]
        file.write(np.array(_GAP, dtype).tobytes())
        return np.asarray(np.memmap(file, dtype, "r+")), offsets_of(np.array(lengths))


def _part(levels: list[_Runs], start: int, length: int) -> Longs:
    """For each of the longest runs, the number of the shorter run that lies at `start` within it."""
    numbers = np.arange(len(levels[-1].counts))
    for dropped, runs in enumerate(reversed(levels[length:])):
        numbers = (runs.tails if dropped < start else runs.heads)[numbers]
    return numbers


def _cohesion(levels: list[_Runs]) -> Doubles:
    """Normalised PMI (Bouma, 2009) at each of the longest runs' weakest joint.

    A count is first lowered by its standard error, so that of two equally tight runs the better attested wins.
    """
    length, counts, total = len(levels), levels[-1].counts, max(levels[0].counts.sum(), 1)
    joint = np.log((counts - np.sqrt(counts)) / total)
    scores = np.ones(len(counts))
    for cut in range(1, length):
        left, right = (
            np.log(levels[size - 1].counts[_part(levels, start, size)] / total)
            for start, size in ((0, cut), (cut, length - cut))
        )
        scores = np.minimum(scores, (joint - left - right) / -joint)
    return scores


def _is_unspaced(release: Words) -> bool:
    """Whether the Chinese in the corpus runs on, as it is normally written, or was segmented with spaces."""
    starts = (next(read_groups(part, ["text"]))["text"][:_SAMPLE] for part in release.reader.parts(DOCUMENTS))
    sample = "|".join(text for texts in starts for text in pc.utf8_slice_codeunits(texts, 0, _SAMPLE).to_pylist())
    touching, spaced = (len(re.findall(f"{HAN.pattern}(?={gap}{HAN.pattern})", sample)) for gap in ("", r"\s+"))
    return touching > 4 * spaced


def _entry(words: list[str], beside_chinese: str) -> str:
    entry = words[0]
    for before, word in pairwise(words):
        entry += (beside_chinese if HAN.search(before[-1] + word[0]) else " ") + word
    return entry.replace(" ", "_") if _LIKE_A_COLUMN.search(entry) else entry
