"""What to say about a word that is not in the vocabulary."""

from collections.abc import Callable, Sequence

_SUGGESTIONS = 5
_LEAST_LIKENESS = 0.5


class Deferred:
    """An error's message that is written only if it is read. Programs catch a `KeyError` for each word of a list."""

    def __init__(self, write: Callable[[], str]) -> None:
        self._write = write

    def __str__(self) -> str:
        return self._write()

    def __repr__(self) -> str:
        return repr(str(self))

    def __reduce__(self) -> tuple[object, ...]:
        return str, (str(self),)


def explain_unknown(word: str, tokens: Sequence[str], words: Sequence[str], place: str, advice: str) -> str:
    """`tokens` is how the corpus's rules read `word`. Equally close spellings come in id order."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    message = f"{word!r} not found in {place}"
    if not word:
        return f"{message}. In `index_to_key` it marks a retired id; `for word in model` leaves those out."
    if len(tokens) > 1:
        message += f"; it is read as {len(tokens)} words ({', '.join(tokens)}), unless preprocess.dictionary lists it"
    elif not tokens:
        message += "; the release's preprocess settings remove it"
    spelling = tokens[0] if len(tokens) == 1 else word
    close = process.extract(
        spelling, words, scorer=OSA.normalized_similarity, limit=_SUGGESTIONS, score_cutoff=_LEAST_LIKENESS
    )
    if close:
        message += f". Close spellings: {', '.join(match[0] for match in close)}"
    return f"{message}. {advice}." if advice and tokens else message
