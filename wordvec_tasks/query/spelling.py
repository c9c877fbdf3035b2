"""What to say about a word that is not in the vocabulary."""

from collections.abc import Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from wordvec_tasks.core.errors import UnknownWordError

_SUGGESTIONS = 5
_LEAST_LIKENESS = 0.5


def not_found(word: str, tokens: Sequence[str], words: Sequence[str], place: str, advice: str) -> UnknownWordError:
    """`tokens` is how the corpus's rules read `word`. Equally close spellings come in id order."""
    message = f"{word!r} not found in {place}"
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
    return UnknownWordError(f"{message}. {advice}" if advice and tokens else message)
