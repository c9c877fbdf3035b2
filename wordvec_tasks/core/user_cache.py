"""Where files that belong to no workspace are kept. Any of them can be deleted at any time."""

from pathlib import Path

from platformdirs import user_cache_path


def user_cache() -> Path:
    return user_cache_path("wordvec")
