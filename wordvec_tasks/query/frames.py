"""Labelled tables for chosen words."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from wordvec_tasks.query.arguments import as_words, require_whole
from wordvec_tasks.query.model import Model


def cooccurrence_table(
    release: Model, words: str | Iterable[str], contexts: str | Iterable[str] | None
) -> pd.DataFrame:
    rows = [release.id_of(word) for word in as_words(words)]
    columns = rows if contexts is None else [release.id_of(word) for word in as_words(contexts)]
    cells = release.cooccurrence[np.array(rows, np.int64)][:, np.array(columns, np.int64)].toarray()
    labels = pd.Index(release.spelled(rows), name="word"), pd.Index(release.spelled(columns), name="context")
    return pd.DataFrame(cells, *labels)


def neighbors_table(release: Model, words: str | Iterable[str], top: int, guess: bool) -> pd.DataFrame:
    require_whole("top", top, 1)
    rows = [
        (word, rank, neighbor, score, release.counts[release.word_to_id[neighbor]])
        for word in dict.fromkeys(as_words(words))
        for rank, (neighbor, score) in enumerate(release.most_similar(word, topn=top, guess=guess), 1)
    ]
    return pd.DataFrame(rows, columns=["word", "rank", "neighbor", "score", "count"]).set_index(["word", "rank"])
