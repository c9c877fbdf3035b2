"""Synonym rules for Solr, Elasticsearch and OpenSearch, and the candidates for them."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from wordvec_tasks.core.errors import require_range
from wordvec_tasks.export.decisions import Term, read_decisions
from wordvec_tasks.export.labels import BREAKING
from wordvec_tasks.query.arguments import require_whole
from wordvec_tasks.query.model import Model

log = logging.getLogger("wordvec")

_SYNTAX = re.compile(r"[\\,=#]")
_JOINED = re.compile(r"[\w'.]+")
_ROWS_NAMED = 10


def write_synonyms(release: Model, path: Path, decisions: Path | str | None = None, **limits: Any) -> None:
    """A rule `word => word, synonym, ...` for each word. It repeats the word, which would otherwise be replaced.

    With `decisions`, the rules hold the accepted pairs, however far apart they are now. Without, all the candidates.
    """
    synonyms: dict[Term, list[Term]]
    if decisions:
        synonyms = _accepted(release, Path(decisions).expanduser())
    else:
        found = candidates(release, **limits)
        synonyms = {(id,): [(other,) for other in near] for id, near in found.items()}
        if synonyms:
            log.warning("Nobody has reviewed these rules, and most will be wrong. Export synonyms-review first.")
    spelled = {term: _spelled(release, term) for term in synonyms}
    rules = (
        f"{spelled[term]} => {', '.join(spelled[each] for each in [term, *others])}\n"
        for term, others in synonyms.items()
    )
    path.write_bytes("".join(rules).encode())


def candidates(
    release: Model, top: int = 5, min_score: float = 0.5, min_count: int = 10
) -> dict[int, dict[int, float]]:
    """For each id, the cosines of those of its `top` nearest that have it among their own."""
    ids, _, neighbors, scores = release.neighbor_index
    require_whole("top", top, 1)
    require_range("min_score", min_score, -1, 1)
    if top > (stored := release.settings.similarity.top):
        log.warning("A word has at most %d candidates, as many as similarity.top stores.", stored)
    # Numbers are no synonyms.
    usable = np.array([any(map(str.isalpha, word)) and _fits(word) for word in release.words])
    usable &= release.occurs & (release.counts >= min_count)
    rows = np.flatnonzero(usable[ids] & usable[neighbors] & (scores.astype(np.float64) >= min_score))
    rows = rows[np.arange(len(rows)) - ids[rows].searchsorted(ids[rows]) < top]
    # A word that is near many others, as the commonest are, is the synonym of none.
    first, second = ids[rows].astype(np.int64), neighbors[rows].astype(np.int64)
    rows = rows[np.isin(first << 32 | second, second << 32 | first)]
    found: dict[int, dict[int, float]] = {}
    for id, other, score in zip(ids[rows].tolist(), neighbors[rows].tolist(), scores[rows].tolist(), strict=True):
        found.setdefault(id, {})[other] = score
    if not found:
        log.warning("No word has a synonym; lower --min-score or --min-count.")
    return found


def _accepted(release: Model, decisions: Path) -> dict[Term, list[Term]]:
    """In order of spelling, so that the file changes only when a rule does."""
    decided = read_decisions(decisions, release)
    if rows := decided.dormant:
        named = ", ".join(map(str, rows[:_ROWS_NAMED])) + ", …" * (len(rows) > _ROWS_NAMED)
        log.warning("These rows of %s name a word outside the vocabulary, and give no rule: %s.", decisions.name, named)
    pairs = [
        (term, other)
        for pair, accepted in decided.pairs.items()
        if accepted and all(_fits(release.words[id]) for term in pair for id in term)
        for term in pair
        for other in pair - {term}
    ]
    if not pairs:
        log.warning("There are no synonym rules yet, because %s accepts no pair of this corpus.", decisions.name)
    synonyms: dict[Term, list[Term]] = {}
    for term, other in sorted(pairs, key=lambda pair: list(map(release.spelled, pair))):
        synonyms.setdefault(term, []).append(other)
    return synonyms


def _fits(word: str) -> bool:
    """A term that the engine's analyzer reduces to nothing makes it refuse the whole file."""
    return any(map(str.isalnum, word)) and not BREAKING.search(word)


def _spelled(release: Model, term: Term) -> str:
    words = release.spelled(term)
    if release.settings.preprocess.dictionary:
        words = [word.replace("_", " ").strip() if _JOINED.fullmatch(word) else word for word in words]
    return _SYNTAX.sub(r"\\\g<0>", " ".join(words))
