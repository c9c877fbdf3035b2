"""Plain text to documents."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.streams import END

_BLANK_LINES = re.compile(rb"\n(?:(?:[ \t\f]|\xc2\xa0|\xe3\x80\x80)*+\n)++")
_INDENT = re.compile(rb"\n(?:[ \t\f\n]|\xc2\xa0|\xe3\x80\x80)++")
_LINE_END_IN_HAN = re.compile(rb"\n(?<=[\xe4-\xe9]..\n)(?=[\xe4-\xe9])")
_BLANK_BYTES = b"\n \t\f\xc2\xa0\xe3\x80"
_LONGEST_GAP = 1 << 20

_CLOSERS = "\"')]”’»」』） "
_SENTENCE_ENDS = tuple(".!?。！？…")
_SENTENCE_END = re.compile(r"[^\W\d][.!?][\"')”’]?(?:\s|$)|[。！？]")
_HAN_RUN = re.compile("[\u4e00-\u9fff]{6}")
_SPACED_HAN = re.compile(" [\u4e00-\u9fff]")
_MARGINS = range(36, 133)
_FEW_LINES = 60


def read_plain(head: bytes, blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    reading.document = reading.settings.document
    sample = head.decode(errors="ignore")
    wrapped = reading.document != "line" and is_hard_wrapped(sample)
    if reading.document == "auto":
        reading.document = "paragraph" if wrapped else "line"
    if wrapped and _is_unsegmented_chinese(sample):
        blocks = _rejoined(blocks)
    if reading.document == "line":
        blocks = (block.replace(b"\n", END) for block in blocks)
    elif reading.document == "paragraph":
        blocks = _paragraphs(blocks, _INDENT if wrapped and _indents_paragraphs(sample) else _BLANK_LINES)
    last = b""
    for last in filter(None, blocks):
        yield last
    if not last.endswith(END):
        yield END


def _rejoined(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Chinese is wrapped at any character, and so in the middle of words."""
    tail = b""
    for block in blocks:
        # Two characters and the line end between them may straddle blocks.
        text = _LINE_END_IN_HAN.sub(b"", tail + block)
        yield text[:-4]
        tail = text[-4:]
    yield tail


def _paragraphs(blocks: Iterable[bytes], paragraph_break: re.Pattern[bytes]) -> Iterator[bytes]:
    gap = b""
    for block in blocks:
        # White space at a block's end may turn out to be part of a paragraph break.
        text = gap + block
        cut = len(text.rstrip(_BLANK_BYTES))
        if len(text) - cut > _LONGEST_GAP:
            cut = len(text)
        yield paragraph_break.sub(END, text[:cut])
        gap = text[cut:]
    yield paragraph_break.sub(END, gap + b"\n\n")


def _is_unsegmented_chinese(text: str) -> bool:
    return not text.isascii() and len(_HAN_RUN.findall(text)) > len(_SPACED_HAN.findall(text))


def _indents_paragraphs(text: str) -> bool:
    """Whether indented first lines part the paragraphs, rather than blank lines. A hanging indent does not."""
    lines = text.strip().split("\n")
    before = [line for line, after in pairwise(lines) if line.strip() and after[:1].isspace() and after.strip()]
    finished = sum(map(_ends_sentence, before))
    flush = sum(bool(line[:1].strip()) for line in lines[1:])
    # A title and a signature may have a blank line each.
    gaps = max(0, sum(not line.strip() for line in lines) - 2)
    return flush > 0 and 2 * finished > len(before) and finished > 3 * gaps


def is_hard_wrapped(text: str) -> bool:
    """Whether lines end in mid-sentence, where the next word would cross a margin."""
    lines = [line.rstrip() for line in text.lstrip("\n").split("\n", 1000)[:1000]]
    followed = [(line, after) for line, after in pairwise(lines) if line and after]
    if 0 < len(followed) <= _FEW_LINES and _breaks_only_at_the_margin(lines, followed):
        return True
    return _is_mostly_full_lines(lines, followed)


def _breaks_only_at_the_margin(lines: list[str], followed: list[tuple[str, str]]) -> bool:
    """A short story has too few full lines to outweigh its title and its paragraphs' last lines."""
    # Only a line with no mark at its end says anything, and most lines of other texts end with one.
    unfinished = [(line, after) for line, after in followed if not _ends_sentence(line)]
    if not any(after.lstrip()[0].islower() for _, after in unfinished):
        return False
    margin = max(map(_width, lines))
    if margin not in _MARGINS or any("\t" in line.lstrip() for line in lines):
        return False
    full = [after for line, after in unfinished if _is_full(_width(line), after, margin)]
    # A title and a first line that follows a dateline may be short.
    short = [line for line, after in unfinished if line not in lines[:2] and not _is_full(_width(line), after, margin)]
    ends = sum(map(_ends_sentence, lines))
    return (
        any(after.lstrip()[0].islower() for after in full or lines[1:3] if after)
        and 3 * len(short) <= len(full)
        and 4 * len(unfinished) >= len(followed)
        and 8 * ends >= len(followed)
        and any(line.lstrip()[:1].isupper() for line in lines)
    )


def _is_mostly_full_lines(lines: list[str], followed: list[tuple[str, str]]) -> bool:
    if len(followed) < 2:
        return False
    widths = [_width(line) for line, _ in followed]
    margin = sorted(widths)[len(widths) * 9 // 10]
    if margin not in _MARGINS:
        return False
    carried_on = [
        (width, after.lstrip()[0])
        for (line, after), width in zip(followed, widths, strict=True)
        if _is_full(width, after, margin)
        and width <= 1.1 * margin
        and not _ends_sentence(line)
        and "\t" not in line.lstrip()
    ]
    # By width, so that a table of contents and the last lines of short paragraphs count for little.
    if len(carried_on) < 2 or 2 * sum(width for width, _ in carried_on) < sum(widths):
        return False
    # Headlines, verse and records can be of even length too, but they start afresh or hold no sentences.
    fresh_starts = sum(start.isupper() or start.isdigit() for _, start in carried_on)
    if fresh_starts > 0.8 * len(carried_on) and not "".join(lines).isupper():
        return False
    sample = "\n".join(lines).strip()
    return 20 * (len(_SENTENCE_END.findall(sample)) + sample.count("\n\n")) >= len(followed)


def _is_full(width: int, after: str, margin: int) -> bool:
    return width + 1 + _first_word_width(after) >= 0.9 * margin


def _ends_sentence(line: str) -> bool:
    return line.rstrip(_CLOSERS).endswith(_SENTENCE_ENDS)


def _first_word_width(line: str) -> int:
    """Chinese may break after any character."""
    word = line.lstrip()[:20].partition(" ")[0]
    return 2 if "\u3400" <= word[:1] <= "\u9fff" else len(word)


def _width(line: str) -> int:
    """In columns, near enough: a Chinese character takes three bytes and two columns."""
    return len(line) if line.isascii() else (len(line) + len(line.encode())) // 2
