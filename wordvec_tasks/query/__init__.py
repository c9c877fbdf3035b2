"""Asking a release questions. Nothing here imports Prefect or Numba."""
