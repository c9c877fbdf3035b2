from typing import Annotated

from pydantic import Field

from wordvec_tasks.core.section import Formerly, Section
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings, Weighting


class VectorSettings(Section):
    """The word vectors: PPMI, a truncated SVD, then refinement and subwords."""

    dimensions: int = Field(default=300, ge=1, le=4096)
    """The size of each vector, at most 4,096. A very small corpus gives fewer dimensions."""
    weighting: Weighting = "harmonic"
    """The distance weights for the vectors. They may differ from `cooccurrence.weighting`."""
    smoothing: float = Field(default=0.75, gt=0, le=1)
    """The power that context counts are raised to. Below 1, rare contexts have less influence."""
    damping: float = Field(default=0.6, ge=0, le=1)
    """Each context's column is divided by its length to this power, so that frequent contexts do not fill the SVD.
    Under `refinement`, a half to a quarter of it is used, less for a larger corpus."""
    evidence: float = Field(default=50, ge=0)
    """A context seen with this many distinct words gets half its weight. This keeps rare words out of lists."""
    exponent: float = Field(default=0.45, ge=0, le=1)
    """The power of the singular values that scales each dimension. Higher favours analogies, lower similarity."""
    refinement: Annotated[float, Formerly(0)] = Field(default=1, ge=0, le=10)
    """How much more closely the vectors fit pairs of words that were seen often. 0 keeps the plain SVD."""
    subwords: Annotated[float, Formerly(0)] = Field(default=1, ge=0, le=10)
    """How much spelling adds to a vector. 0 adds nothing, and then unknown words cannot be guessed."""

    def counting(self, stored: CooccurrenceSettings) -> CooccurrenceSettings:
        """How the matrix that the vectors come from is counted."""
        return stored.model_copy(update={"weighting": self.weighting})
