from typing import Literal, Self

from pydantic import Field, model_validator

from wordvec_tasks.core.section import Section


class SkipgramSettings(Section):
    """The (centre, context) pairs for training."""

    window: int = Field(default=2, ge=1, le=1000)
    """How many words on each side can be drawn as context, at most 1,000."""
    num_skips: int = Field(default=2, ge=1)
    """Contexts drawn for each centre, as distinct positions. At most 2 × `window`, and a divisor of `batch_size`."""
    batch_size: int = Field(default=128, ge=1, lt=2**31)
    """Pairs in each of `release.batches()`."""
    edges: Literal["keep", "skip"] = "keep"
    """`keep`: a centre near a document's edge gives the pairs that it can. `skip`: only centres with a full window."""
    subsample: float = Field(default=0, ge=0, lt=1)
    """word2vec's threshold for thinning frequent words before windows are taken, such as 1e-4; 0 is off."""
    epochs: int = Field(default=1, ge=1, le=1000)
    """Passes over the corpus, each with fresh draws, stored one after another."""

    @model_validator(mode="after")
    def _skips_fit(self) -> Self:
        if self.num_skips > 2 * self.window:
            raise ValueError(f"num_skips ({self.num_skips}) must be at most 2 × window ({2 * self.window})")
        if self.batch_size % self.num_skips:
            raise ValueError(f"num_skips ({self.num_skips}) must divide batch_size ({self.batch_size})")
        return self
