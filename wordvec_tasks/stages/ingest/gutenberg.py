"""Project Gutenberg's books without their headers and licences. Only what shows itself to be one of those goes."""

import re
from collections.abc import Iterable, Iterator

from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.reading import Reading

_HEADER_BYTES = 20_000
_LICENCE_BYTES = 40_000

_BOOK = rb" OF TH(?:E|IS) (?:COPYRIGHTED )?PROJECT GUTENBERG[^*\xff]{0,300}\**"
_MARK = re.compile(
    rb"(?P<start>\*\*\* ?START%s|\*END\*? ?THE SMALL PRINT![^\n\xff]{0,200})|\*\*\* ?END%s" % (_BOOK, _BOOK)
    + rb"|(?<![^\n\xff])End of (?:[Tt]h(?:e|is) )?Project Gutenberg[^\n\xff]{0,200}"
)
_TITLE = rb"[ *]*+(?:This is )?(?:(?:The|a) )?Project Gutenberg(?:'s|\xe2\x80\x99s| e-?(?:book|text)\b)"
_HEADER = re.compile(rb"(?<![^\n\xff])(?:%s|Copyright laws are changing|This e-?book is for the use)" % _TITLE, re.I)
_FIRST_WORDS = rb"[\s\xff*]*+(?:This file should be named|Updated editions will|START: FULL LICENSE)"
_NOTICE = rb"[\s\xff]++(?!%s)(?=[^\n\xff]{0,200}?(?:gutenberg|donations))[^\n\xff]{1,200}+(?![^\n\xff])" % _TITLE
# Up to its last words; or, if it is cut short, from its first words to the project's name; or only lines about it.
_LICENCE = re.compile(
    rb".*(?:hear\s+about\s+new\s+eBooks\.|/GUTINDEX\.ALL|\*\*\* END: FULL LICENSE \*\*\*)"
    rb"|%s(?:(?!\n%s).)*gutenberg[^\n\xff]*|(?:%s)*+" % (_FIRST_WORDS, _TITLE, _NOTICE),
    re.IGNORECASE | re.DOTALL,
)
_LINE = re.compile(rb"[^\s\xff][^\n\xff]*")


def may_hold_book(text: bytes) -> bool:
    return b"*" in text and b"PROJECT GUTENBERG" in text


def without_gutenberg(pieces: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """The pieces after a mark are held until its licence must have ended."""
    held, wanted = bytearray(), 0
    for piece in pieces:
        if may_hold_book(piece):
            reading.resumable = False
            wanted = min(len(held) + len(piece) + _LICENCE_BYTES, limits.RECORD_BYTES)
        if not wanted:
            yield piece
            continue
        held += piece
        if len(held) >= wanted:
            yield books_in(bytes(held), reading)
            held, wanted = bytearray(), 0
    if held:
        yield books_in(bytes(held), reading)


def books_in(text: bytes, reading: Reading) -> bytes:
    """A corpus that was joined from many files may have other text before a header, or after a book's end."""
    marks = list(_MARK.finditer(text))
    kept, done = [], 0
    for mark, limit in zip(marks, [*(mark.start() for mark in marks[1:]), len(text)], strict=False):
        start, end = mark.span()
        if mark["start"]:
            header = _HEADER.search(text, max(done, start - _HEADER_BYTES), start)
            start = header.start() if header else start
        elif licence := _LICENCE.match(text, end, min(limit, end + _LICENCE_BYTES)):
            end = licence.end()
        kept.append(text[done:start])
        reading.dropped["licence_line"] += len(_LINE.findall(text, start, end))
        done = end
    return b"".join([*kept, text[done:]])
