"""Slow, obvious versions of the stages, for the fast ones to be held against."""

from collections import Counter
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from wordvec_tasks import Corpus


def documents_of_ids(size, max_documents=8, max_length=30):
    return st.lists(st.lists(st.integers(0, size - 1), max_size=max_length), max_size=max_documents)


def zipf_text(seed, lines, words=300, length=12):
    """Lines of words `w0`, `w1`, ... with natural frequencies."""
    random = np.random.default_rng(seed)
    rates = 1 / np.arange(1, words + 1)
    draws = random.choice(words, (lines, length), p=rates / rates.sum())
    return "".join(" ".join(f"w{word}" for word in line) + "\n" for line in draws.tolist())


def corpus(documents):
    return Corpus([id for document in documents for id in document], np.cumsum([0, *map(len, documents)]))


def vocabulary(tokens, size, min_count, order, unk):
    counts = Counter(tokens)
    fixed = [unk] if unk else []
    new = [word for word, count in counts.most_common() if count >= min_count and word not in fixed]
    new = new[: size - len(fixed)] if size else new
    words = fixed + (sorted(new, key=tokens.index) if order == "first_seen" else new)
    mapped = Counter(token if token in words else unk for token in tokens)
    return [(word, mapped[word]) for word in words]


def cooccurrence(documents, size, window=5, direction="both", weighting="flat", unk="keep"):
    matrix = np.full((size, size), Fraction(0))
    for document in documents:
        ids = [id for id in document if id or unk == "keep"]
        for i, centre in enumerate(ids):
            for j in range(max(i - window, 0), min(i + window + 1, len(ids))):
                if j != i and direction in ("both", "left" if j < i else "right"):
                    d = abs(i - j)
                    weights = {"flat": 1, "linear": Fraction(window - d + 1, window), "harmonic": Fraction(1, d)}
                    matrix[centre, ids[j]] += weights[weighting]
    return matrix.astype(np.float64)


def ppmi(counts, smoothing, link=lambda ratio: max(0, np.log(ratio))):
    contexts = counts.sum(axis=0) ** smoothing
    matrix = np.zeros(counts.shape)
    for word, context in zip(*np.nonzero(counts), strict=True):
        given_word = counts[word, context] / counts[word].sum()
        matrix[word, context] = link(given_word / (contexts[context] / contexts.sum()))
    return matrix


def cosines(rows):
    rows = np.asarray(rows, np.float64)
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths == 0] = np.inf
    return rows @ rows.T / np.outer(lengths, lengths)


def neighbors(rows, top, has_unk):
    """(id, rank, neighbor_id, score) for every row."""
    found = []
    for word, scores in enumerate(cosines(rows).astype(np.float32).tolist()):
        others = sorted((-scores[other], other) for other in range(has_unk, len(rows)) if other != word)
        found += [(word, rank, other, scores[other]) for rank, (_, other) in enumerate(others[:top], 1)]
    return found
