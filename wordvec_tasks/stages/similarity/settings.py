from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from wordvec_tasks.core.section import Formerly, Section


class SimilaritySettings(Section):
    """The index of nearest neighbours."""

    space: Literal["vectors", "ppmi", "counts"] = "vectors"
    """What the cosine compares: `vectors`, rows of `ppmi`, or rows of raw `counts`."""
    top: int = Field(default=20, ge=1, le=1000)
    """Neighbours stored per word, at most 1,000. A query for more is computed on demand."""
    min_count: Annotated[NonNegativeInt | Literal["auto"], Formerly(0)] = "auto"
    """Rarer words are not listed as neighbours. `auto` is 5, or 1 if fewer than 500 words occur five times."""
