from pydantic import Field

from wordvec_tasks.settings.section import Section


class VectorSettings(Section):
    """The word vectors: PPMI, then a truncated SVD."""

    dimensions: int = Field(300, ge=1, le=4096)
    """At most 4,096, and capped at the matrix's numerical rank."""
    smoothing: float = Field(0.75, gt=0, le=1)
    """The power that context counts are raised to. Below 1 it damps the pull of rare contexts."""
    exponent: float = Field(0.5, ge=0, le=1)
    """The power of the singular values that scales each dimension."""
