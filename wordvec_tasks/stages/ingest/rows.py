"""Cutting long documents into rows, between tokens."""

from collections.abc import Iterable, Iterator

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.streams import END, MORE

_SPACES = (" ", "\n", "\t", "\u3000", "\xa0", "\f", "\v", "\r", "\x85", "\u2028", "\u2029")
_CHINESE_MARKS = ("。", "！", "？", "；", "，", "、")

# The places to cut after, best first, each with the share of the row's end in which it is looked for.
_BREAKS = [
    ([mark.encode() for mark in marks], share)
    for marks, share in [
        (("\n",), 0.25),
        ((". ", "! ", "? ", "。 "), 0.25),
        (_SPACES, 0.5),
        (_CHINESE_MARKS[:3], 0.5),
        (_SPACES + _CHINESE_MARKS, 1),
    ]
]


def cut_rows(runs: Iterable[bytes], name: str) -> Iterator[bytes]:
    """The same text with MORE wherever a document outgrows a row. The cuts depend on that document alone."""
    pending = bytearray()
    document_bytes = 0
    for run in runs:
        pending += run
        while len(pending) > limits.ROW_BYTES:
            if cut := pending.rfind(END, 0, limits.ROW_BYTES + 1) + 1:
                document_bytes = 0
                yield bytes(pending[:cut])
            else:
                cut = _best_cut(pending, name)
                document_bytes += cut
                if document_bytes > limits.DOCUMENT_BYTES:
                    raise DataError(
                        f"{name} holds a document of more than {limits.DOCUMENT_BYTES >> 20} MiB. "
                        'Break it into lines, and set ingest.document = "line".'
                    )
                yield bytes(pending[:cut]) + MORE
            del pending[:cut]
    if pending:
        yield bytes(pending)


def _best_cut(text: bytearray, name: str) -> int:
    for marks, share in _BREAKS:
        start = int(limits.ROW_BYTES * (1 - share))
        if cuts := [at + len(mark) for mark in marks if (at := text.rfind(mark, start, limits.ROW_BYTES)) >= 0]:
            return max(cuts)
    raise DataError(
        f"{name} holds over {limits.ROW_BYTES >> 20} MiB with no white space or Chinese punctuation, starting "
        f"{text[:30].decode(errors='ignore')!r}. That is too long for a token: remove it, or leave the file out."
    )
