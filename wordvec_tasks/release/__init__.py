"""Releases: publishing them and keeping them."""
