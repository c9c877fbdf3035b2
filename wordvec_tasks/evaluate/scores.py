"""How well vectors do on a benchmark."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress

import numpy as np

from wordvec_tasks.compute.arrays import Array, Doubles, Flags, Longs
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.evaluate.analogies import answer_analogies, unit_rows
from wordvec_tasks.evaluate.benchmarks import Analogies, Benchmark, WordPairs


@dataclass(frozen=True)
class Coverage:
    total: int
    covered: int
    """The items whose words all have a vector. Only these are scored."""
    coverage: float


@dataclass(frozen=True)
class PairScore(Coverage):
    spearman: float | None
    """None where there is nothing to rank."""
    kind: str = "pairs"


@dataclass(frozen=True)
class Accuracy(Coverage):
    cos_add: float | None
    """The share of covered questions that 3CosAdd answers rightly; None if none is covered."""
    cos_mul: float | None


@dataclass(frozen=True)
class AnalogyScore(Accuracy):
    sections: dict[str, Accuracy] = field(default_factory=dict)
    kind: str = "analogies"


def evaluate(
    words: Sequence[str], vectors: Array, benchmark: Benchmark, respell: Callable[[str], str] = str
) -> PairScore | AnalogyScore:
    """Score `vectors`, a row for each of `words`. A word that is not among them is tried again through `respell`.

    Case is ignored, and of words that differ only in case the first stands for all, as in gensim.
    """
    if vectors.ndim != 2 or len(words) != len(vectors):
        raise DataError(f"{len(words):,} words need as many rows of vectors, not an array of shape {vectors.shape}")
    # Most vocabularies are in lower case already, which one call can tell.
    joined = "".join(words)
    folded = words if joined == joined.casefold() else list(map(str.casefold, words))
    asked = list(chain.from_iterable(benchmark.items))
    spellings = {word: (word.casefold(), respell(word).casefold()) for word in set(asked)}
    first_ids = _first_ids(folded, set(chain.from_iterable(spellings.values())))
    found = {word: first_ids.get(own, first_ids.get(other, -1)) for word, (own, other) in spellings.items()}
    ids = np.array([found[word] for word in asked], np.int64)
    if isinstance(benchmark, WordPairs):
        return _score_pairs(vectors, ids.reshape(-1, 2), benchmark)
    same_as = np.array([first_ids.get(word, id) for id, word in enumerate(folded)])
    return _score_analogies(vectors, ids.reshape(-1, 4), same_as, benchmark)


def _first_ids(words: Sequence[str], wanted: set[str]) -> dict[str, int]:
    ids = list(compress(range(len(words)), map(wanted.__contains__, words)))
    return {words[id]: id for id in reversed(ids)}


def _score_pairs(vectors: Array, ids: Longs, benchmark: WordPairs) -> PairScore:
    covered = ids.min(axis=1) >= 0
    first, second = (unit_rows(vectors[column]) for column in ids[covered].T)
    cosines = np.einsum("ij,ij->i", first, second, dtype=np.float64)
    return PairScore(*_coverage(covered), _spearman(np.array(benchmark.ratings)[covered], cosines))


def _score_analogies(vectors: Array, ids: Longs, same_as: Longs, benchmark: Analogies) -> AnalogyScore:
    covered = ids.min(axis=1) >= 0
    right = np.zeros((2, len(ids)), np.bool_)
    if covered.any():
        answers = answer_analogies(vectors, ids[covered, :3], same_as)
        right[:, covered] = (answers >= 0) & (same_as[answers] == ids[covered, 3])

    def accuracy(questions: Sequence[int]) -> Accuracy:
        total, count, share = _coverage(covered[questions])
        added, multiplied = (int(hits.sum()) / count if count else None for hits in right[:, questions])
        return Accuracy(total, count, share, added, multiplied)

    members: dict[str, list[int]] = {}
    for question, section in enumerate(benchmark.sections):
        members.setdefault(section, []).append(question)
    sections = {name: accuracy(questions) for name, questions in members.items() if name}
    return AnalogyScore(**vars(accuracy(range(len(ids)))), sections=sections)


def _coverage(covered: Flags) -> tuple[int, int, float]:
    count = int(covered.sum())
    return len(covered), count, count / max(len(covered), 1)


def _spearman(first: Doubles, second: Doubles) -> float | None:
    # Importing `scipy.stats` would take a hundred times as long as the scoring.
    if not (len(first) and np.ptp(first) and np.ptp(second)):
        return None
    return float(np.asarray(np.corrcoef(_ranks(first), _ranks(second)))[0, 1])


def _ranks(values: Doubles) -> Doubles:
    """Equal values share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Doubles = (counts.cumsum() - (counts - 1) / 2)[places]
    return ranks
