"""Ids to a sparse matrix of window counts."""
