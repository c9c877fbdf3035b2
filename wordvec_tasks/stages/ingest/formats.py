"""Telling the format of a text file, from its name, its start and the settings."""

import re
from collections.abc import Iterator
from itertools import chain

from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.annotated import annotated_format
from wordvec_tasks.stages.ingest.fields import SAMPLE_RECORDS, has_label_column, names_text
from wordvec_tasks.stages.ingest.json_records import begins_as_json, starts_with_record
from wordvec_tasks.stages.ingest.layout import find_layout, usual_width
from wordvec_tasks.stages.ingest.pages import page_format
from wordvec_tasks.stages.ingest.settings import IngestSettings

_TABLES = {"csv": "csv", "tsv": "tsv", "tab": "tsv", "json": "json", "jsonl": "jsonl", "ndjson": "jsonl"}
_MARKED_UP = {
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
    **dict.fromkeys(("xml", "sgm", "sgml", "tei", "rss"), "xml"),
    **dict.fromkeys(("md", "markdown"), "markdown"),
    **dict.fromkeys(("srt", "vtt"), "subtitles"),
    "conllu": "conllu",
}
_OBJECTS = re.compile(rb'\s*(?:\[\s*)?\{\s*"')


def with_first_record(head: bytes, blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """For a file that may be JSON Lines, a start that reaches past its first line; and all the blocks again."""
    if not head.lstrip().startswith(b"{") or b"\n" in head.strip():
        return head, blocks
    taken, length, has_line = [], 0, False
    for block in blocks:
        taken.append(block)
        length += len(block)
        if (has_line and block.strip()) or length > limits.RECORD_BYTES:
            break
        has_line = has_line or b"\n" in block
    return b"".join(taken), chain(taken, blocks)


def format_of(head: bytes, suffix: str, settings: IngestSettings) -> str:
    """By the suffix, except for the mislabellings that are common; else by the content."""
    labelled = _TABLES.get(suffix)
    first, _, rest = head.lstrip().partition(b"\n")
    if labelled == "json":
        return "jsonl" if rest.strip() and starts_with_record(first) else "json"
    if labelled == "jsonl":
        return "json" if first.strip() in (b"[", b"{") or first.startswith(b"[{") else "jsonl"
    if labelled:
        return labelled
    if settings.markup != "keep" and (marked_up := _marked_up(head, suffix)):
        return marked_up
    if settings.document != "auto" and not settings.describes_tables:
        return "text"
    if rest.strip() and starts_with_record(first):
        return "jsonl"
    if _OBJECTS.match(head) and begins_as_json(head):
        return "json"
    return _table_format(head, settings) or "text"


def _marked_up(head: bytes, suffix: str) -> str | None:
    labelled = _MARKED_UP.get(suffix)
    if labelled in ("html", "xml") and b"<" not in head:
        return None
    return labelled if labelled in ("html", "markdown") else page_format(head) or annotated_format(head) or labelled


def _table_format(head: bytes, settings: IngestSettings) -> str | None:
    """Spreadsheets and data sets save tables as `.txt`, and an export's URL may have no suffix."""
    if settings.delimiter:
        return ("tsv" if settings.delimiter == "\t" else "csv") if settings.delimiter.encode() in head else None
    first = head.lstrip().partition(b"\n")[0]
    if b"\t" not in head and not settings.describes_tables and b" " in first and b"text" not in first.lower():
        return None
    lines = [line for line in head.split(b"\n", SAMPLE_RECORDS)[:SAMPLE_RECORDS] if line.strip()]
    if not lines:
        return None
    given = settings.text_field
    for delimiter in "\t,;|":
        if _is_header(lines, delimiter, given):
            return "tsv" if delimiter == "\t" else "csv"
    if 2 * sum(b"\t" in line.strip() for line in lines) > len(lines):
        rows = [line.decode(errors="ignore").split("\t") for line in lines]
        width = usual_width(rows)
        even = [row for row in rows if len(row) == width] if len(rows) > 1 else []
        if settings.describes_tables or (10 * len(even) >= 8 * len(rows) and has_label_column(even, must_recur=True)):
            return "tsv"
    if not settings.describes_tables:
        return None
    layout = find_layout(head.decode(errors="ignore"), "csv", settings)
    lengths = list(map(len, layout.samples.values()))
    is_named = layout.header and given in layout.samples
    is_even = 10 * lengths[-1] >= 9 * lengths[0] and ((given or "").isdigit() or settings.header is not None)
    return "csv" if len(lengths) > 1 and (is_named or is_even) else None


def _is_header(lines: list[bytes], delimiter: str, given: str | None) -> bool:
    """Whether the first line names the text's column. Prose has spaces after its commas."""
    names = [name.strip('"') for name in lines[0][:2000].decode(errors="ignore").split(delimiter)]
    if len(names) < 2 or (delimiter != "\t" and not given and any(name.startswith(" ") for name in names)):
        return False
    has_rows = len(lines) > 1 and lines[1].count(delimiter.encode()) >= len(names) - 1
    wanted = given or (None if has_rows else "text")
    return any(names_text(name, wanted) for name in names if not name.isdigit())
