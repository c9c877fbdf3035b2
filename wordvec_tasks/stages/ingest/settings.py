"""Which files make the corpus, and how they are read."""

from typing import Literal

from pydantic import field_validator

from wordvec_tasks.core.section import Locations, Section, Texts

_HIDDEN = (".*", "~$*", "__MACOSX", "Thumbs.db", "desktop.ini")
_NOTICES = ("README", "README.*", "LICEN[CS]E", "LICEN[CS]E[.-]*", "COPYING", "COPYING.*")


class IngestSettings(Section):
    """Which files make the corpus, and how they are read."""

    sources: Locations = ()
    """Files, folders, globs or URLs, read in the order given; within one, by relative path."""
    exclude: Texts = _HIDDEN + _NOTICES
    """Globs for the names or paths to leave out of folders, globs and archives, in any letter case."""
    document: Literal["auto", "line", "paragraph", "file"] = "auto"
    """What one document is in plain text. `auto` is `paragraph` for hard-wrapped prose, else `line`."""
    text_field: str | None = None
    """The column or key that holds the text, with dots for nested keys. By default it is found for each source."""
    encoding: str | None = None
    """The encoding of files with no byte-order mark, such as `gbk`. By default it is found for each source."""
    on_error: Literal["fail", "skip"] = "fail"
    """`skip` goes on past a source or record that cannot be read, and counts and lists it."""

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is not a text encoding; try utf-8, utf-16, gb18030, big5 or cp1252") from None
        return name
