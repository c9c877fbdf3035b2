"""The tokens of texts in memory, for queries. This needs no compiled kernel, and so starts at once."""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress, count
from typing import NamedTuple, TypeVar

import numpy as np

from wordvec_tasks.compute.arrays import Ids, Longs, offsets_of
from wordvec_tasks.stages.preprocess.lexicon import NO_LEXICON, Lexicon
from wordvec_tasks.stages.preprocess.rules import Rules, rules_for
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings

Piece = TypeVar("Piece", str, bytes)

_MARKS = [mark.encode() for mark in string.punctuation]
_CONTROLS_TO_SPACES = bytes(byte if chr(byte).isprintable() or chr(byte) == "\n" else ord(" ") for byte in range(256))


class Split(NamedTuple):
    """Text `r` has the words at `ids[offsets[r] : offsets[r + 1]]`. Each word is listed once, and occurs."""

    offsets: Longs
    ids: Ids
    words: list[str]


def split_texts(texts: Sequence[str], settings: PreprocessSettings, lexicon: Lexicon = NO_LEXICON) -> Split:
    """The tokens that `split_text` gives for each text. The rules are applied once to each distinct chunk."""
    rules = rules_for(settings, lexicon)
    tally: Counter[str] = Counter()
    prepared = [rules.prepare(text, tally) for text in texts]
    segmented = np.array([rules.is_segmented(text) for text in prepared], np.bool_)
    # Unlike `str`, `bytes` splits at ASCII white space only.
    rows = [text.encode(errors="surrogatepass").split() for text in prepared]
    offsets = offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))
    ids, chunks = _ids_of(chain.from_iterable(rows))

    spelled = _spell(chunks, rules, segmented=False)
    if segmented.any():
        places = np.repeat(segmented, np.diff(offsets))
        given, given_ids = np.unique(ids[places], return_inverse=True)
        ids[places] = len(chunks) + given_ids
        spelled += _spell([chunks[id] for id in given.tolist()], rules, segmented=True)
    split = _expand(offsets, ids, _tokens_of(spelled))
    return _sift(_join_phrases(split, rules) if rules.phrases.joined else split, rules)


def _ids_of(pieces: Iterable[Piece]) -> tuple[Ids, list[Piece]]:
    numbers: dict[Piece, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, pieces), np.int32), list(numbers)


def _spell(chunks: list[bytes], rules: Rules, segmented: bool) -> list[str]:
    """The tokens of each chunk, with spaces between them. Plain chunks, which are most, are split all at once."""
    text, not_plain = b"\n".join(chunks), re.compile(rules.not_plain.encode()).search
    intricate = [place for place, chunk in enumerate(chunks) if not chunk.isalnum() and not_plain(chunk)]
    if rules.finds_words:
        text = text.translate(_CONTROLS_TO_SPACES)
        for mark in _MARKS:
            text = text.replace(mark, b" %s " % mark)
    spelled = (text.lower() if rules.settings.lowercase else text).decode("latin-1").split("\n") if chunks else []
    others = rules.spell([chunks[place].decode(errors="surrogatepass") for place in intricate], segmented)
    for place, tokens in zip(intricate, others, strict=True):
        spelled[place] = tokens
    return spelled


def _tokens_of(lines: list[str]) -> Split:
    """The lines are split as one text, since a list for each would keep the garbage collector busy."""
    ids, words = _ids_of(filter(None, " \n ".join(["", *lines, ""]).split(" ")))
    # The line end comes first, and so has id 0.
    line_ends = np.flatnonzero(ids == 0)
    return Split(line_ends - np.arange(len(line_ends)), ids[ids > 0] - 1, words[1:])


def _expand(offsets: Longs, ids: Ids, parts: Split) -> Split:
    """Replace each id by that row of `parts`."""
    lengths = np.diff(parts.offsets).take(ids)
    starts = offsets_of(lengths)
    places = np.repeat(parts.offsets.take(ids) - starts[:-1], lengths) + np.arange(starts[-1])
    return Split(starts[offsets], parts.ids.take(places), parts.words)


def _join_phrases(split: Split, rules: Rules) -> Split:
    offsets, ids, words = split
    opens = np.zeros(len(ids) + 1, np.bool_)
    opens[offsets] = True
    codes = np.array([rules.phrases.codes.get(rules.word_of(word), -1) for word in words], np.int32)
    found = rules.phrases.find(codes.take(ids), opens[:-1])
    last_tokens = [words[id] for id in ids[found.ends - 1].tolist()]
    phrases = map(rules.phrase_token, found.phrases.tolist(), last_tokens)
    numbers, distinct = _ids_of(chain(words, phrases))
    ids[found.starts] = numbers[len(words) :]
    stays = found.stays(len(ids))
    return Split(offsets_of(stays)[offsets], ids[stays], distinct)


def _sift(split: Split, rules: Rules) -> Split:
    offsets, ids, words = split
    wanted = np.array([not rules.reason_to_drop(word) for word in words], np.bool_)
    wanted &= np.bincount(ids, minlength=len(words)) > 0
    stays = wanted.take(ids)
    new_ids = np.cumsum(wanted, dtype=np.int32) - 1
    return Split(offsets_of(stays)[offsets], new_ids.take(ids[stays]), list(compress(words, wanted.tolist())))
