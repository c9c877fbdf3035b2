"""Releases: publishing them, keeping them and querying them."""
