from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from wordvec_tasks.core.section import Formerly, Section

AUTO, FRESH = "auto", "none"


class VocabularySettings(Section):
    """Which words get an id."""

    size: int = Field(default=50_000, ge=0, lt=2**31)
    """The maximum number of words with an id, including UNK; 0 for no limit. Retired ids do not count."""
    min_count: int = Field(default=1, ge=1, lt=2**63)
    """A rarer word gets no id."""
    order: Literal["frequency", "first_seen"] = "frequency"
    """`frequency`: the most frequent word first. `first_seen`: by first appearance."""
    ties: Literal["auto", "appearance", "spelling"] = "auto"
    """The order of equally frequent words. Rare words in order of `appearance` can spell a sentence, so `auto` is
    `spelling` if the workspace continues or has a mirror."""
    unk: str = "UNK"
    """The word at id 0, which stands for every token outside the vocabulary. `""` removes such tokens."""
    retire: Annotated[bool, Formerly(False)] = True
    """Whether a word that left the corpus or became rare gives up its place. If not, a full vocabulary never changes,
    and it keeps words whose text was deleted."""
    extend: str = AUTO
    """`latest` or a release id: keep its ids, and keep the vectors comparable with its own. `none`: start afresh.
    `auto` is `latest` under `serve` or a deployment, and in a workspace that has continued before."""

    @field_validator("extend", mode="before")
    @classmethod
    def _is_unset(cls, extend: object) -> object:
        return AUTO if extend is None else extend or FRESH

    @model_validator(mode="after")
    def _has_room_for_a_word(self) -> Self:
        if self.size == 1 and self.unk:
            raise ValueError("size = 1 leaves no id beside UNK; use 2 or more, or 0 for no limit")
        return self
