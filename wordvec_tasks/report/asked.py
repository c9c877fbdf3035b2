"""How given words differ between two releases, which may come from different corpora."""

from dataclasses import dataclass

import numpy as np

from wordvec_tasks.query.model import Model
from wordvec_tasks.report.frequency import log_likelihood_ratio


@dataclass(frozen=True)
class Usage:
    count: int
    per_million: float
    neighbors: list[str]
    collocates: list[str]


@dataclass(frozen=True)
class WordDiff:
    word: str
    before: Usage | None
    """None where the release has no id for the word."""
    after: Usage | None
    significance: float | None
    """G² of the change in frequency."""
    overlap: float | None
    """The share of its neighbours that it kept."""


def diff_word(old: Model, new: Model, word: str, top: int) -> WordDiff:
    before, after = _usage(old, word, top), _usage(new, word, top)
    if not (before or after):
        raise new.not_found(word, "either release")
    significance = overlap = None
    if before and after:
        counts = np.array([before.count]), np.array([after.count])
        significance = round(float(log_likelihood_ratio(*counts, _tokens(old), _tokens(new))[0]), 1)
        overlap = len({*before.neighbors} & {*after.neighbors}) / max(len(before.neighbors), 1)
    return WordDiff(word, before, after, significance, overlap)


def _usage(release: Model, word: str, top: int) -> Usage | None:
    id = release.find(word)
    if id is None or not release.occurs[id]:
        return None
    count = int(release.counts[id])
    neighbors = [neighbor for neighbor, _ in release.most_similar(word, topn=top)]
    collocates = [context.word for context in release.collocates(word, top) if context.score > 0]
    return Usage(count, round(count / _tokens(release) * 1e6, 1), neighbors, collocates)


def _tokens(release: Model) -> int:
    return release.manifest.statistics["tokens"]
