"""The limits of the checks."""

from pydantic import Field

from wordvec_tasks.core.section import Section


class CheckSettings(Section):
    """A release that fails a check is kept but does not become `latest`, and the run fails. `none` turns one off."""

    max_token_drop: float | None = Field(default=0.5, ge=0, le=1)
    """The share of its tokens that the corpus may lose, against the largest of the recent releases."""
    max_variety_drop: float | None = Field(default=0.75, ge=0, le=1)
    """The share by which the variety of words (2 to the power of their entropy) may fall."""
    max_one_off_rise: float | None = Field(default=0.25, ge=0, le=1)
    """How much the share of tokens that occur only once may rise."""
    min_words_kept: float | None = Field(default=0.2, ge=0, le=1)
    """The share of `latest`'s tokens that the corpus must still have, counted word by word."""
    min_vector_agreement: float | None = Field(default=0.4, ge=-1, le=1)
    """The lowest correlation between this release's and `latest`'s cosines among the 200 most frequent words."""
    max_unk_rate: float | None = Field(default=None, ge=0, le=1)
    """The share of tokens that may be outside the vocabulary."""
    min_neighbor_overlap: float | None = Field(default=None, ge=0, le=1)
    """The share of their top 10 neighbours that the 1,000 most frequent words must keep from `latest`."""
