from typing import Literal, Self

from pydantic import Field, model_validator

from wordvec_tasks.core.section import Section


class VocabularySettings(Section):
    """Which words get an id."""

    size: int = Field(default=50_000, ge=0, lt=2**31)
    """Ids in all, UNK included; 0 for no limit. The most frequent words get them."""
    min_count: int = Field(default=1, ge=1, lt=2**63)
    """A rarer word gets no id."""
    order: Literal["frequency", "first_seen"] = "frequency"
    """`frequency`: count descending, ties by first appearance. `first_seen`: by first appearance."""
    unk: str = "UNK"
    """The word at id 0, which stands for every token outside the vocabulary. `""`: such tokens are removed."""
    extend: str | None = None
    """A release id, or `latest`. Its words keep their ids, even at count 0; new words are appended up to `size`."""

    @model_validator(mode="after")
    def _has_room_for_a_word(self) -> Self:
        if self.size == 1 and self.unk:
            raise ValueError("size = 1 leaves no id beside UNK; use 2 or more, or 0 for no limit")
        return self
