"""How text becomes tokens."""

from pathlib import Path
from typing import Annotated, Literal

import regex
from pydantic import field_validator

from wordvec_tasks.core.section import Formerly, Location, Section, Texts


class PreprocessSettings(Section):
    """How text becomes tokens."""

    tokenizer: Literal["words", "whitespace"] = "words"
    """`words` repairs and normalises raw text, finds its words and segments Chinese. `whitespace` only splits on
    white space, for text that is tokenized already."""

    lowercase: bool = True
    """Whether tokens are put in lower case."""

    punctuation: Literal["drop", "keep"] = "drop"
    """For `words`: `keep` makes each punctuation mark and symbol a token."""

    sentences: bool = False
    """Whether a sentence end also ends the document, so that no window crosses it."""

    tags: Literal["none", "strip", "keep"] = "none"
    """For `word/TAG` corpora, whose token boundaries are kept: `strip` the tags, or `keep` them in the tokens."""

    stopwords: Location | None = None
    """A file of words to remove, one on each line."""

    dictionary: Location | None = None
    """A file of words and phrases to keep whole, one on each line. The spaces in a phrase become `_`."""

    remove: Texts = ()
    """Regular expressions. What they match is replaced by a space before the text is tokenized."""

    deduplicate: bool = False
    """Whether only the first copy of a document is kept."""

    simplify_chinese: bool = False
    """Whether traditional Chinese characters become simplified ones."""

    chinese: Annotated[Literal["auto", "raw", "segmented"], Formerly("raw")] = "auto"
    """For `words`: whether Chinese text is `raw`, and must be cut into words, or is `segmented` with spaces already.
    `auto` decides for each document."""

    join_broken_words: Annotated[bool, Formerly(False)] = True
    """For `words`: whether a word that a hyphen breaks at the end of a line is joined again."""

    edition: Annotated[Literal[1, 2], Formerly(1)] = 2
    """The version of the token rules; 1 is that of wordvec 0.1.0. A release splits queries with its own version."""

    def word_lists(self) -> list[Path]:
        """The files that are settings and not corpus, wherever they lie."""
        return [Path(path) for path in (self.stopwords, self.dictionary) if path]

    @field_validator("remove")
    @classmethod
    def _compile(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            try:
                compiled = regex.compile(pattern)
            except regex.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
            if compiled.fullmatch(""):
                raise ValueError(f"{pattern!r} matches empty text; make it match at least one character")
        return patterns
