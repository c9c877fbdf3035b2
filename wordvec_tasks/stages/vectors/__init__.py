"""Counts to dense vectors: PPMI, then a truncated SVD."""
