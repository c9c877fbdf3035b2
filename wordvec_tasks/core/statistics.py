"""The facts that stages record about a corpus. They are stored as JSON, in the cache and in the manifest."""

from typing import NotRequired, TypedDict


class Notice(TypedDict):
    """Something that was left out of the corpus."""

    name: str
    reason: str


class SourceRecord(TypedDict):
    name: str
    sha256: str | None
    bytes: int
    format: str
    encoding: str | None
    document: str
    text_field: str | None
    documents: int


class WordCount(TypedDict):
    word: str
    count: int


class VocabularyStatistics(TypedDict):
    size: int
    """The number of ids."""
    retired: NotRequired[int]
    """Ids that name no word now."""
    unk: str
    mapping: str
    """The digest of the word list."""
    distinct_words: int
    unknown_tokens: int
    unk_rate: float
    left_out: int
    """Words that were frequent enough, but for which there was no room."""
    most_frequent_left_out: list[WordCount]
    entropy: NotRequired[float]
    """Of the corpus's words, in bits."""
    one_off_rate: NotRequired[float]
    """The share of the tokens whose word occurs only once."""


class Alignment(TypedDict):
    """How the vectors relate to those of the parent release."""

    aligned: bool
    parent_cosine: float | None
    """The median cosine of frequent words with their earlier vectors."""
    reason: str | None
    """Why the two cannot be compared."""
    unrotated: str
    """The digest of the vectors before they were rotated."""


class Statistics(TypedDict, total=False):
    """Each stage that was built adds its own keys."""

    documents: int
    dropped: dict[str, int]
    repaired: int
    ignored: list[Notice]
    skipped: list[Notice]
    tokens: int
    vocabulary: VocabularyStatistics
    cells: int
    dimensions: int
    alignment: Alignment
    least_listed_count: int
    pairs: int


def has_unk(vocabulary: VocabularyStatistics) -> bool:
    """Whether id 0 stands for every token outside the vocabulary. Otherwise such tokens are removed."""
    return bool(vocabulary["unk"])


def live_words(vocabulary: VocabularyStatistics) -> int:
    """The ids that stand for a word: all but UNK and those that are retired."""
    return vocabulary["size"] - has_unk(vocabulary) - vocabulary.get("retired", 0)


def main_sizes(statistics: Statistics) -> dict[str, int | None]:
    """None where the stage was not built."""
    return {
        "documents": statistics.get("documents"),
        "tokens": statistics.get("tokens"),
        "ids": statistics["vocabulary"]["size"] if "vocabulary" in statistics else None,
        "dimensions": statistics.get("dimensions"),
    }
