"""Which files make the corpus, and how they are read."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import field_validator

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.core.section import Formerly, Locations, Section, Texts

_HIDDEN = (".*", "~$*", "__MACOSX", "Thumbs.db", "desktop.ini")
_NOTICES = ("README", "README.*", "LICEN[CS]E", "LICEN[CS]E[.-]*", "COPYING", "COPYING.*")
_OBEYED_BY = {
    "text_field": ("csv", "tsv", "json", "jsonl", "parquet", "arrow", "xml", "conllu"),
    "header": ("csv", "tsv"),
    "delimiter": ("csv", "tsv"),
    "multiline": ("csv", "tsv"),
}


class IngestSettings(Section):
    """Which files make the corpus, and how they are read."""

    sources: Locations = ()
    """Files, folders, globs or URLs, in the order in which they are read."""
    exclude: Texts = _HIDDEN + _NOTICES
    """Globs for the names or paths to leave out of folders, globs and archives, in any letter case."""
    document: Literal["auto", "line", "paragraph", "file"] = "auto"
    """What one document is in plain text. `auto` is `paragraph` for hard-wrapped prose, else `line`."""
    text_field: str | None = None
    """The column or key that holds the text, with dots for nested keys. By default it is found for each source."""
    header: Annotated[bool | None, Formerly(None)] = None
    """Whether CSV and TSV files begin with the names of their columns. By default it is found for each source."""
    delimiter: Annotated[str | None, Formerly(None)] = None
    """The character between a table's cells, or `tab`. By default it is found for each source."""
    multiline: Annotated[bool | None, Formerly(None)] = None
    """Whether a quoted cell may go on over several lines. By default it may, unless those lines look like rows."""
    query: Annotated[str | None, Formerly(None)] = None
    """The SQL that selects the text from a source such as `sqlite:///reviews.db` or `postgresql://host/name`."""
    markup: Annotated[Literal["auto", "remove", "keep-tokens", "keep"], Formerly("keep")] = "auto"
    """`keep` leaves tags, subtitle timings, CoNLL-U columns and Project Gutenberg's licence in the text. `keep-tokens`
    leaves only tags that stand between spaces, such as `<p>`. `auto` is that under the `whitespace` tokenizer, and
    otherwise `remove`."""
    encoding: str | None = None
    """The encoding of files with no byte-order mark, such as `gbk`. By default it is found for each source."""
    on_error: Literal["fail", "skip"] = "fail"
    """`skip` goes on past a source or record that cannot be read, and counts and lists it."""

    @property
    def describes_tables(self) -> bool:
        """Whether a setting was given that only a table or records can obey."""
        return (self.text_field, self.header, self.delimiter) != (None, None, None)

    def for_tokenizer(self, tokenizer: str) -> Self:
        """In text that is tokenized already, `<p>` is a token."""
        by_tokenizer = "keep-tokens" if tokenizer == "whitespace" else "remove"
        return self.model_copy(update={"markup": by_tokenizer}) if self.markup == "auto" else self

    @field_validator("text_field", mode="before")
    @classmethod
    def _number_as_name(cls, name: object) -> object:
        return str(name) if type(name) is int else name

    @field_validator("delimiter")
    @classmethod
    def _is_one_character(cls, delimiter: str | None) -> str | None:
        delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n\0 '):
            raise ValueError(f"{delimiter!r} cannot separate cells; give one character such as ';', or `tab`")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is not a text encoding; try utf-8, utf-16, gb18030, big5 or cp1252") from None
        return name


def require_table_settings_used(settings: IngestSettings, sources: Iterable[tuple[str, str]]) -> None:
    """Refuse a setting that none of the sources, given by name and format, could obey. Prose may lie among tables."""
    examples = {format: name for name, format in sources}
    for setting, formats in _OBEYED_BY.items():
        if getattr(settings, setting) is not None and examples and examples.keys().isdisjoint(formats):
            format, name = next(iter(examples.items()))
            raise DataError(
                f"ingest.{setting} is set, but no source is a table that it applies to: {name} was read as {format}. "
                f"Remove ingest.{setting}, or set ingest.delimiter to the character between the file's cells."
            )
