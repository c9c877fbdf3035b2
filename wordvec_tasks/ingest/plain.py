"""Plain text to documents."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from wordvec_tasks.ingest.reading import Reading
from wordvec_tasks.ingest.streams import END

_BLANK_LINES = re.compile(rb"\n(?:(?:[ \t\f]|\xc2\xa0|\xe3\x80\x80)*+\n)++")
_BLANK_BYTES = b"\n \t\f\xc2\xa0\xe3\x80"
_LONGEST_GAP = 1 << 20

_CLOSERS = "\"')]”’»」』） "
_SENTENCE_ENDS = tuple(".!?。！？…")
_SENTENCE_END = re.compile(r"[^\W\d][.!?][\"')”’]?(?:\s|$)|[。！？]")
_MARGINS = range(36, 133)


def read_plain(head: bytes, blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    reading.document = reading.settings.document
    if reading.document == "auto":
        reading.document = "paragraph" if is_hard_wrapped(head.decode(errors="ignore")) else "line"
    if reading.document == "line":
        blocks = (block.replace(b"\n", END) for block in blocks)
    elif reading.document == "paragraph":
        blocks = _paragraphs(blocks)
    last = b""
    for last in filter(None, blocks):
        yield last
    if not last.endswith(END):
        yield END


def _paragraphs(blocks: Iterable[bytes]) -> Iterator[bytes]:
    gap = b""
    for block in blocks:
        # White space at a block's end may turn out to be part of a paragraph break.
        text = gap + block
        cut = len(text.rstrip(_BLANK_BYTES))
        if len(text) - cut > _LONGEST_GAP:
            cut = len(text)
        yield _BLANK_LINES.sub(END, text[:cut])
        gap = text[cut:]
    yield _BLANK_LINES.sub(END, gap + b"\n\n")


def is_hard_wrapped(text: str) -> bool:
    """Whether most lines end in mid-sentence, and only because the next word would have crossed a common margin."""
    lines = [line.rstrip() for line in text.split("\n", 1000)[:1000]]
    followed = [(line, after) for line, after in pairwise(lines) if line and after]
    if len(followed) < 2:
        return False
    widths = [_width(line) for line, _ in followed]
    margin = sorted(widths)[len(widths) * 9 // 10]
    if margin not in _MARGINS:
        return False
    carried_on = [
        after.lstrip()
        for (line, after), width in zip(followed, widths, strict=True)
        if 0.9 * margin <= width + 1 + len(after.lstrip()[:20].partition(" ")[0])
        and width <= 1.1 * margin
        and not line.rstrip(_CLOSERS).endswith(_SENTENCE_ENDS)
    ]
    if len(carried_on) < max(2, len(followed) / 2):
        return False
    # Headlines, verse and records can be of even length too, but they start afresh or hold no sentences.
    fresh_starts = sum(line[0].isupper() or line[0].isdigit() for line in carried_on)
    if fresh_starts > 0.8 * len(carried_on) and not text.isupper():
        return False
    sample = "\n".join(lines).strip()
    return 20 * (len(_SENTENCE_END.findall(sample)) + sample.count("\n\n")) >= len(followed)


def _width(line: str) -> int:
    """In columns, near enough: a Chinese character takes three bytes and two columns."""
    return len(line) if line.isascii() else (len(line) + len(line.encode())) // 2
