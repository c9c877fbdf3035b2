"""Cutting long documents into rows, between tokens."""

import re
from collections.abc import Callable, Iterable, Iterator

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.streams import END, MORE

_SPACES = (" ", "\n", "\t", "\u3000", "\xa0", "\f", "\v", "\r", "\x85", "\u2028", "\u2029")
_CHINESE_MARKS = ("。", "！", "？", "；", "，", "、")
_TOKEN_BYTES = bytes(range(0x21, 0x7F))
_TOKEN_END = re.compile(rb"[^!-~]")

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


def cut_rows(runs: Iterable[bytes], name: str, on_long_token: Callable[[], None] | None = None) -> Iterator[bytes]:
    """The same text with MORE wherever a document outgrows a row. The cuts depend on that document alone.

    A token that fills a row, such as an embedded image, is an error. With `on_long_token` it is dropped, and that
    function is called.
    """
    pending = bytearray()
    document_bytes, in_long_token = 0, False
    for run in runs:
        if in_long_token:
            run = run.lstrip(_TOKEN_BYTES)
            in_long_token = not run
        pending += run
        while len(pending) > limits.ROW_BYTES:
            if cut := pending.rfind(END, 0, limits.ROW_BYTES + 1) + 1:
                document_bytes = 0
                yield bytes(pending[:cut])
            elif not (cut := _best_cut(pending)) and (start := _long_token_start(pending)) is not None:
                if not on_long_token:
                    beginning = pending[start : start + 30].decode()
                    raise DataError(
                        f"{name} holds over {limits.ROW_BYTES >> 10} KiB with no white space, starting {beginning!r}. "
                        "That is too long for a token: remove it."
                    )
                on_long_token()
                end = _TOKEN_END.search(pending, start)
                in_long_token = not end
                del pending[start : end.start() if end else None]
            else:
                cut = cut or _character_start(pending, limits.ROW_BYTES)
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


def _best_cut(text: bytearray) -> int:
    """0 if the row has no white space and no Chinese punctuation."""
    for marks, share in _BREAKS:
        start = int(limits.ROW_BYTES * (1 - share))
        if cuts := [at + len(mark) for mark in marks if (at := _last(text, mark, start)) >= 0]:
            return max(cuts)
    return 0


def _last(text: bytearray, mark: bytes, start: int) -> int:
    at = text.rfind(mark, start, limits.ROW_BYTES)
    # The two halves of a word that is broken at a line's end must stay in one row.
    while mark == b"\n" and at > 0 and text[at - 1] == ord("-") and (earlier := text.rfind(mark, start, at)) >= 0:
        at = earlier
    return at


def _long_token_start(text: bytearray) -> int | None:
    """Where the stretch of ASCII starts that fills the row's second half. Chinese with no punctuation is no token."""
    start = len(text[: limits.ROW_BYTES].rstrip(_TOKEN_BYTES))
    return start if start <= limits.ROW_BYTES // 2 else None


def _character_start(text: bytearray, at: int) -> int:
    while 0x80 <= text[at] < 0xC0:
        at -= 1
    return at
