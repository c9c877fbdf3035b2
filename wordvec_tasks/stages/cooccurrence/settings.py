from typing import Literal

from pydantic import Field

from wordvec_tasks.core.section import Section

Weighting = Literal["flat", "linear", "harmonic"]


class CooccurrenceSettings(Section):
    """What counts as a word's context."""

    window: int = Field(default=5, ge=1, le=1000)
    """How many words on each side are context, at most 1,000."""
    direction: Literal["both", "left", "right"] = "both"
    """The side on which contexts count. The row is the centre, the column the word on that side."""
    weighting: Weighting = "flat"
    """What a pair at distance d adds. `flat`: 1. `linear`: (window - d + 1) / window. `harmonic`: 1/d."""
    unk: Literal["keep", "drop"] = "keep"
    """`drop` removes UNK before windows are taken, as GloVe and gensim do."""
