"""Synonym rules for Solr, Elasticsearch and OpenSearch, and the candidates for them."""

import logging
import re
from pathlib import Path

import numpy as np

from wordvec_tasks.core.errors import require_range
from wordvec_tasks.export.decisions import Term, read_decisions
from wordvec_tasks.export.labels import BREAKING
from wordvec_tasks.query.model import Model
from wordvec_tasks.stages.graph import NEIGHBORS

log = logging.getLogger("wordvec")

TOP, MIN_SCORE, MIN_COUNT = 5, 0.5, 10

_SYNTAX = re.compile(r"[\\,=#]")
_JOINED = re.compile(r"[\w'.]+")
_ROWS_NAMED = 10


def write_synonyms(
    release: Model,
    path: Path,
    *,
    decisions: Path | str | None = None,
    top: int = TOP,
    min_score: float = MIN_SCORE,
    min_count: int = MIN_COUNT,
) -> None:
    """A rule `word => word, synonym, ...` for each word. It repeats the word, which would otherwise be replaced.

    With `decisions`, the rules hold the accepted pairs, however far apart they are now. Without, all the candidates.
    """
    synonyms: dict[Term, list[Term]]
    if decisions:
        synonyms = _accepted(release, Path(decisions).expanduser())
    else:
        found = candidates(release, top, min_score, min_count)
        synonyms = {(id,): [(other,) for other in near] for id, near in found.items()}
        if synonyms:
            log.warning("Nobody has reviewed these rules, and most will be wrong. Export synonyms-review first.")
    rules = (
        f"{_spelled(release, term)} => {', '.join(_spelled(release, each) for each in [term, *others])}\n"
        for term, others in synonyms.items()
    )
    path.write_bytes("".join(rules).encode())


def candidates(release: Model, top: int, min_score: float, min_count: int) -> dict[int, dict[int, float]]:
    """For each id, the cosines of those of its `top` nearest that have it among their own."""
    release.reader.require(NEIGHBORS)  # Without the index, each word would cost a search of the whole vocabulary.
    stored = release.settings.similarity.top
    require_range("top", top, 1)
    require_range("min_score", min_score, -1, 1)
    if top > stored:
        log.warning("A word has at most %d candidates, as many as similarity.top stores.", stored)
    frequent = np.flatnonzero(release.is_word & (release.counts >= max(min_count, 1))).tolist()
    # Numbers are no synonyms.
    ids = dict.fromkeys(id for id in frequent if _fits(word := release.words[id]) and any(map(str.isalpha, word)))
    nearest = {}
    for id in ids:
        scored = zip(*(column.tolist() for column in release.stored_neighbors(id, stored)), strict=True)
        nearest[id] = dict([(other, score) for other, score in scored if score >= min_score and other in ids][:top])
    # A word that is near many others, as the commonest are, is the synonym of none.
    mutual = {id: {other: near[other] for other in near if id in nearest[other]} for id, near in nearest.items()}
    if not any(mutual.values()):
        log.warning("No word has a synonym; lower --min-score or --min-count.")
    return {id: near for id, near in mutual.items() if near}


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
