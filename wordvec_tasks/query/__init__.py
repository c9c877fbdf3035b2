"""Asking a release questions. Opening one imports neither Prefect nor Numba."""
