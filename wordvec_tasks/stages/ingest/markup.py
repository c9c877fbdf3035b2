"""Taking markup out of streams of text. Text with no sign of it passes at the speed of a search for one byte."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.gutenberg import books_in, may_hold_book, without_gutenberg
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.streams import END, whole_pieces
from wordvec_tasks.stages.ingest.tags import CANDIDATE, strip_tags

# Each sign of markup with its first bytes, which are many times faster to look for.
_SIGNS = {b"<": re.compile(CANDIDATE.encode()), b"&l": re.compile(rb"&lt;/?[A-Za-z]"), b";b": re.compile(rb";base64,")}
# What may go on in the next line: a comment, a script or a tag that is still open.
_OPENINGS = {b"<!--": b"-->", b"<script": b"</script", b"<style": b"</style"}
_LONGEST_TAG = 2000
_OPEN_TAG = re.compile(rb"<[A-Za-z][\w:.-]*+\s[^<>]{0,%d}+\Z" % _LONGEST_TAG)
_PLACEHOLDER = re.compile(rb"(?:formula|codice)_\d+|</doc>")
_TAG_BEFORE = re.compile(rb">\s+\Z")
_TAG_AFTER = re.compile(rb"\s++<|")
_LITERAL_BRACKET = b"\xfd"
"""Stands for `<` in Markdown's code while tags are removed. UTF-8 never uses this byte."""

_MARKDOWN = re.compile(
    rb"^ {0,3}(?P<fence>```|~~~)[^`\n]*+\n(?P<block>(?:(?! {0,3}(?P=fence))[^\n]*+\n)*+)(?: {0,3}(?P=fence).*+)?"
    rb"|(?P<code>`[^`\n]++`)"
    rb"|^<(?:script|style)\b(?:[^<]|<(?!/?(?:script|style)))*+</(?:script|style)>"
    rb"|!\[[^\[\]\n]*+\]\((?:[^()\n]|\([^()\n]*+\))*+\)"
    # `handlers[name](event)` is code.
    rb"|(?!(?<=[A-Za-z0-9\]])\[\w++\]\([\w, ]*+\))"
    rb"\[(?P<label>(?:[^\[\]\n]|\[[^\[\]\n]*+\])*+)\]\((?:[^()\n]|\([^()\n]*+\))*+\)"
    rb"|^ {0,3}\[[^\[\]\n^]++\]: *+(?=\S*(?:[/#]|\.\w))\S++(?: \"[^\n]*+)?$|^\#{1,6} ++"
    rb"|\*\*(?P<bold>[^*\n]++)\*\*",
    re.MULTILINE,
)
_FENCE = re.compile(rb"^ {0,3}(?:```|~~~)", re.MULTILINE)
_FRONT_MATTER = re.compile(rb"\A(---|\+\+\+)\n[\w-]+ ?[:=].*?\n\1\n", re.DOTALL)


def clean_lines(blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """Plain text or Markdown without its markup. A tag never ends a line, so each line stays one document."""
    pieces = _with_whole_tags(whole_pieces(blocks, b"\n", limits.RECORD_BYTES), reading)
    is_wikipedia, is_markdown = None, reading.format == "markdown"
    for piece in without_gutenberg(_without_markdown(pieces, reading) if is_markdown else pieces, reading):
        if is_wikipedia is None:
            is_wikipedia = piece.startswith(b'<doc id="')
        if is_wikipedia:
            # WikiExtractor writes `formula_7` for a formula, and `codice_7` for a piece of code.
            piece, found = _PLACEHOLDER.subn(b"", piece)
            reading.dropped["tag"] += found
        piece = _stripped(piece, b"\n", reading)
        yield piece.replace(_LITERAL_BRACKET, b"<") if is_markdown else piece


def clean_cells(runs: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """The same for runs of whole documents."""
    for run in runs:
        if may_hold_book(run):
            run = END.join(books_in(cell, reading) for cell in run.split(END))
        yield _stripped(run, END, reading)


def _stripped(text: bytes, separator: bytes, reading: Reading) -> bytes:
    """Only the lines or cells that show a sign of markup are parsed."""
    signs = [start for start in _SIGNS if start[0] in text and _holds(text, start)]
    if not signs:
        return text
    spans = sorted(span for sign in signs for span in _spans(sign, text, separator, reading))
    units: list[list[int]] = []
    for start, end in spans:
        if not units or start > units[-1][1]:
            units.append([text.rfind(separator, 0, start) + 1, start])
        if end > units[-1][1]:
            found = text.find(separator, end)
            units[-1][1] = len(text) if found < 0 else found
    pieces, done, keeps_tokens = [], 0, reading.settings.markup == "keep-tokens"
    for start, end in units:
        # A cell's markup never reaches into the next cell. A very long line may be cut inside a character.
        cells = (cell.decode(errors="surrogateescape") for cell in text[start:end].split(END))
        stripped = (strip_tags(cell, reading.dropped, keeps_tokens).encode(errors="surrogateescape") for cell in cells)
        pieces += [text[done:start], END.join(stripped)]
        done = end
    return b"".join([*pieces, text[done:]]) if pieces else text


def _holds(text: bytes, start: bytes) -> bool:
    """Python finds one byte quickly, but not two."""
    if len(start) == 1 or len(text) < 4096:
        return start in text
    codes = np.frombuffer(text, np.uint8)
    return bool(((codes[:-1] == start[0]) & (codes[1:] == start[1])).any())


def _spans(first: bytes, text: bytes, separator: bytes, reading: Reading) -> Iterator[tuple[int, int]]:
    """A stray `<!--` or `x<y` must not pair with an arrow many lines below, and take those lines with it."""
    at, sign = 0, _SIGNS[first]
    # `find` skips clean text many times faster than a pattern does.
    while (at := text.find(first, at)) >= 0:
        if not (match := sign.match(text, at)):
            at += 1
            continue
        start, at = match.span()
        if separator == b"\n" and separator in match[0]:
            starts_line = not text[text.rfind(separator, 0, start) + 1 : start].strip()
            is_tag = b'="' in match[0] and at - start < _LONGEST_TAG
            if not (is_tag or (starts_line and not match["name"])):
                at = start + 1
                continue
        if separator == b"\n" and match.lastgroup == "hidden":
            # The tags on the lines around it show that a script is markup, and not an example.
            reading.resumable = False
            before = _TAG_BEFORE.search(text, max(0, start - 200), start)
            yield before.start() if before else start, _TAG_AFTER.match(text, at).end()  # type: ignore[union-attr]
        else:
            yield start, at


def _with_whole_tags(pieces: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """Join a piece to the next while a tag or a block of code in it is open, up to the length of a row."""
    held = b""
    for piece in pieces:
        held += piece
        is_open = b"<" in held and _ends_inside_markup(held)
        is_open = is_open or (reading.format == "markdown" and len(_FENCE.findall(held)) % 2 == 1)
        reading.resumable &= not is_open
        if not is_open or len(held) > limits.ROW_BYTES:
            yield held
            held = b""
    if held:
        yield held


def _ends_inside_markup(text: bytes) -> bool:
    last = text.rfind(b"<")
    for opening, closing in _OPENINGS.items():
        at = text.rfind(opening, text.find(b"<"), last + len(opening))
        if at >= 0 and text.find(closing, at) < 0:
            return True
    return bool(_OPEN_TAG.match(text, last)) or text.endswith((b"</script>\n", b"</style>\n"))


def _without_markdown(pieces: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """Link targets, images and front matter would become words. A link keeps its label, and code stays as it is."""

    def label(match: re.Match[bytes]) -> bytes:
        reading.dropped["tag"] += not match["code"]
        if code := match["code"] or match["block"]:
            return code.replace(b"<", _LITERAL_BRACKET)
        return _MARKDOWN.sub(label, match["label"] or match["bold"] or b"")

    for number, piece in enumerate(pieces):
        if not number:
            piece, found = _FRONT_MATTER.subn(b"", piece)
            reading.dropped["tag"] += found
        yield _MARKDOWN.sub(label, piece)
