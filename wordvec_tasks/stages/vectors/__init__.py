"""Counts to dense vectors: PPMI, a truncated SVD, refinement, subwords, and a rotation onto the parent release."""
