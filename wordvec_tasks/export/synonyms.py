"""Nearest neighbours as synonym rules for Solr, Elasticsearch and OpenSearch."""

import logging
import re
from pathlib import Path

import numpy as np

from wordvec_tasks.core.errors import require_range
from wordvec_tasks.export.labels import BREAKING
from wordvec_tasks.query.model import Model
from wordvec_tasks.stages.graph import NEIGHBORS

log = logging.getLogger("wordvec")

_SYNTAX = re.compile(r"[\\,=#]")
_JOINED = re.compile(r"[\w'.]+")


def write_synonyms(release: Model, path: Path, *, top: int = 5, min_score: float = 0.5, min_count: int = 10) -> None:
    """A rule `word => word, neighbour, ...` for each word, with those of its nearest that have it among theirs.

    A rule repeats its word, which would otherwise be replaced.
    """
    release.reader.require(NEIGHBORS)  # Without the index, each word would cost a search of the whole vocabulary.
    stored = release.settings.similarity.top
    require_range("top", top, 1)
    require_range("min_score", min_score, -1, 1)
    if top > stored:
        log.warning("Rules have at most %d synonyms, as many as similarity.top stores.", stored)
    terms = _terms(release, min_count)
    nearest = {
        word: [other for other, score in release.most_similar(word, stored) if score >= min_score and other in terms][
            :top
        ]
        for word in terms
    }
    # A word that is near many others, as the commonest are, is the synonym of none.
    mutual = {word: [other for other in near if word in nearest[other]] for word, near in nearest.items()}
    rules = [
        f"{terms[word]} => {', '.join(map(terms.__getitem__, [word, *near]))}\n"
        for word, near in mutual.items()
        if near
    ]
    if not rules:
        log.warning("No word has a synonym; lower --min-score or --min-count.")
    path.write_bytes("".join(rules).encode())


def _terms(release: Model, min_count: int) -> dict[str, str]:
    """The words that may stand in a rule, and how each is written there."""
    has_phrases = bool(release.settings.preprocess.dictionary)
    terms = {}
    for word in release.spelled(np.flatnonzero(release.is_word & (release.counts >= min_count)).tolist()):
        # Numbers are no synonyms, and a term that the engine's analyzer reduces to nothing makes it refuse the file.
        if any(map(str.isalpha, word)) and not BREAKING.search(word):
            spaced = word.replace("_", " ").strip() if has_phrases and _JOINED.fullmatch(word) else word
            terms[word] = _SYNTAX.sub(r"\\\g<0>", spaced)
    return terms
