"""Nearest neighbours as synonym rules for Solr, Elasticsearch and OpenSearch."""

import logging
import re
from pathlib import Path

from wordvec_tasks.errors import SettingsError
from wordvec_tasks.export.labels import BREAKING
from wordvec_tasks.query.release import Release
from wordvec_tasks.release.manifest import NEIGHBORS

log = logging.getLogger("wordvec")

_SYNTAX = re.compile(r"[\\,=#]")
_JOINED = re.compile(r"[\w'.]+")


def write_synonyms(release: Release, path: Path, *, top: int = 5, min_score: float = 0.7, min_count: int = 10) -> None:
    """A rule `word => word, neighbour, ...` for each word that has neighbours close enough.

    Rules go one way, since being among the nearest does, and repeat the word, which would otherwise be replaced.
    """
    release.path(NEIGHBORS)  # Without the index, each word would cost a search of the whole vocabulary.
    stored = release.manifest.settings["similarity"]["top"]
    if top < 1 or not -1 <= min_score <= 1:
        raise SettingsError(f"top must be at least 1 and min_score from -1 to 1, not {top} and {min_score}")
    if top > stored:
        log.warning("Rules have at most %d synonyms, as many as similarity.top stores.", stored)
    terms = _terms(release, min_count)
    rules = []
    for word, term in terms.items():
        near = [
            terms[other] for other, score in release.most_similar(word, stored) if score >= min_score and other in terms
        ]
        if near:
            rules.append(f"{term} => {', '.join([term, *near[:top]])}\n")
    if not rules:
        log.warning("No word has a synonym; lower --min-score or --min-count.")
    path.write_bytes("".join(rules).encode())


def _terms(release: Release, min_count: int) -> dict[str, str]:
    """The words that may stand in a rule, and how each is written there."""
    has_phrases = bool(release.manifest.settings["preprocess"]["dictionary"])
    terms = {}
    for word, count in list(zip(release.words, release.counts.tolist(), strict=True))[release.first_word :]:
        # A term that the search engine's analyzer reduces to nothing makes it refuse the whole file.
        if count >= min_count and any(map(str.isalnum, word)) and not BREAKING.search(word):
            spaced = word.replace("_", " ").strip() if has_phrases and _JOINED.fullmatch(word) else word
            terms[word] = _SYNTAX.sub(r"\\\g<0>", spaced)
    return terms
