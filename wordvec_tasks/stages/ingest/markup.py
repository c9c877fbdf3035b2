"""Taking markup out of streams of text. Text with no sign of it passes at the speed of a search for one byte."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.streams import END, whole_pieces
from wordvec_tasks.stages.ingest.tags import CANDIDATE, strip_tags

# Each sign of markup with its first bytes, which are many times faster to look for.
_SIGNS = {b"<": re.compile(CANDIDATE.encode()), b"&l": re.compile(rb"&lt;/?[A-Za-z]"), b";b": re.compile(rb";base64,")}
# What may go on in the next line: a comment, a script or a tag that is still open.
_OPENINGS = {b"<!--": b"-->", b"<script": b"</script", b"<style": b"</style"}
_LONGEST_TAG = 2000
_OPEN_TAG = re.compile(rb"<[A-Za-z][\w:.-]*+\s[^<>]{0,%d}+\Z" % _LONGEST_TAG)
_PLACEHOLDER = re.compile(rb"(?:formula|codice)_\d+")

_MARKDOWN = re.compile(
    rb"!\[[^\[\]\n]*+\]\((?:[^()\n]|\([^()\n]*+\))*+\)"
    # `handlers[name](event)` is code.
    rb"|(?!(?<=[A-Za-z0-9\]])\[\w++\]\([\w, ]*+\))\[((?:[^\[\]\n]|\[[^\[\]\n]*+\])*+)\]\((?:[^()\n]|\([^()\n]*+\))*+\)"
    rb"|^ {0,3}\[[^\[\]\n^]++\]: *+(?=\S*(?:[/#]|\.\w))\S++(?: \"[^\n]*+)?$|^ {0,3}(?:```|~~~)[^`\n]*+$|^\#{1,6} ++"
    rb"|\*\*([^*\n]++)\*\*",
    re.MULTILINE,
)
_FRONT_MATTER = re.compile(rb"\A(---|\+\+\+)\n[\w-]+ ?[:=].*?\n\1\n", re.DOTALL)

_GUTENBERG = re.compile(
    rb"\*\*\* ?(?:(?P<start>START)|END) OF TH(?:E|IS) (?:COPYRIGHTED )?PROJECT GUTENBERG[^*\xff]{0,300}\**"
    rb"|(?P<small_print>\*END\*? ?THE SMALL PRINT![^\n\xff]*)"
    rb"|(?<![^\n\xff])End of (?:[Tt]h(?:e|is) )?Project Gutenberg"
    rb"|(?P<last_words>newsletter to hear about new eBooks\.)"
)
_HEADER_BYTES = 20_000
_LICENCE_BYTES = 40_000
"""More than a licence and the next book's header take together."""
_TO_LAST_MENTION = re.compile(rb"(?is:.{0,%d}gutenberg[^\n\xff]*+)?" % _LICENCE_BYTES)
_LINE = re.compile(rb"[^\s\xff][^\n\xff]*")


def clean_lines(blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """Plain text or Markdown without its markup. A tag never ends a line, so each line stays one document."""
    pieces = _with_whole_tags(whole_pieces(blocks, b"\n", limits.RECORD_BYTES), reading)
    pieces = _without_placeholders(pieces, reading)
    if reading.format == "markdown":
        pieces = _without_markdown(pieces, reading)
    return (_stripped(piece, b"\n", reading) for piece in without_gutenberg(pieces, reading))


def clean_cells(runs: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """The same for runs of whole documents."""
    for run in runs:
        if b"*" in run and b" PROJECT GUTENBERG" in run:
            run = END.join(b"".join(without_gutenberg([cell], reading)) for cell in run.split(END))
        yield _stripped(run, END, reading)


def without_gutenberg(pieces: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """The books, without the header and the licence that Project Gutenberg puts around each."""
    in_licence, at_start, held = False, True, b""

    def drop(start: int, end: int) -> int:
        reading.dropped["licence_line"] += len(_LINE.findall(piece, start, end))
        return end

    def after_licence(start: int) -> int:
        """No mark ends this licence, so other text follows it, as in a corpus that was joined from many files."""
        mention = _TO_LAST_MENTION.match(piece, start)
        return drop(start, mention.end() if mention else start)

    for piece in pieces:
        if in_licence or (b"*" in piece and (b"GUTENBERG" in piece or (at_start and b"*END" in piece))):
            reading.resumable = False
            piece, kept, done = held + piece, [], 0
            for mark in _GUTENBERG.finditer(piece):
                if in_licence and mark.start() - done > _LICENCE_BYTES:
                    in_licence, done = False, min(after_licence(done), mark.start())
                before = piece[done : mark.start()]
                keep = 0 if in_licence else len(before)
                if mark["start"] or mark["small_print"]:
                    # The header of a later book begins with the line that names the project.
                    named = before.find(b"Project Gutenberg", max(0, keep - _HEADER_BYTES))
                    is_first = at_start and not done and keep < _HEADER_BYTES
                    keep = 0 if is_first else min(keep, before.rfind(b"\n", 0, named) + 1 if named >= 0 else keep)
                elif mark["last_words"] and not in_licence:
                    continue
                kept.append(before[:keep])
                in_licence, done = mark.lastgroup is None, drop(done + keep, mark.end())
            if in_licence and len(piece) - done > _LICENCE_BYTES:
                in_licence, done = False, after_licence(done)
            held = piece[done:] if in_licence else b""
            piece = b"".join(kept if in_licence else [*kept, piece[done:]])
        at_start = False
        yield piece
    reading.dropped["licence_line"] += len(_LINE.findall(held))


def _stripped(text: bytes, separator: bytes, reading: Reading) -> bytes:
    """Only the lines or cells that show a sign of markup are parsed."""
    signs = [sign for start, sign in _SIGNS.items() if start[0] in text and _holds(text, start)]
    if not signs:
        return text
    spans = sorted(span for sign in signs for span in _spans(sign, text, separator))
    units: list[list[int]] = []
    for start, end in spans:
        if not units or start > units[-1][1]:
            units.append([text.rfind(separator, 0, start) + 1, start])
        if end > units[-1][1]:
            found = text.find(separator, end)
            units[-1][1] = len(text) if found < 0 else found
    pieces, done = [], 0
    for start, end in units:
        # A cell's markup never reaches into the next cell. A very long line may be cut inside a character.
        cells = (cell.decode(errors="surrogateescape") for cell in text[start:end].split(END))
        stripped = (strip_tags(cell, reading.dropped).encode(errors="surrogateescape") for cell in cells)
        pieces += [text[done:start], END.join(stripped)]
        done = end
    return b"".join([*pieces, text[done:]]) if pieces else text


def _holds(text: bytes, start: bytes) -> bool:
    """Python finds one byte quickly, but not two."""
    if len(start) == 1 or len(text) < 4096:
        return start in text
    codes = np.frombuffer(text, np.uint8)
    return bool(((codes[:-1] == start[0]) & (codes[1:] == start[1])).any())


def _spans(sign: re.Pattern[bytes], text: bytes, separator: bytes) -> Iterator[tuple[int, int]]:
    """A stray `<!--` or `x<y` must not pair with an arrow many lines below, and take those lines with it."""
    at = 0
    while match := sign.search(text, at):
        start, at = match.span()
        if separator == b"\n" and separator in match[0]:
            starts_line = not text[text.rfind(separator, 0, start) + 1 : start].strip()
            is_tag = b'="' in match[0] and at - start < _LONGEST_TAG
            if not (is_tag or (starts_line and not match["name"])):
                at = start + 1
                continue
        yield start, at


def _with_whole_tags(pieces: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """Join a piece to the next while a tag in it is open, up to the length of a row."""
    held = b""
    for piece in pieces:
        held += piece
        is_open = b"<" in held and _ends_inside_markup(held)
        reading.resumable &= not is_open
        if not is_open or len(held) > limits.ROW_BYTES:
            yield held
            held = b""
    if held:
        yield held


def _ends_inside_markup(text: bytes) -> bool:
    is_open = any(text.rfind(opening) > text.rfind(closing) for opening, closing in _OPENINGS.items())
    return is_open or bool(_OPEN_TAG.match(text, text.rfind(b"<")))


def _without_placeholders(pieces: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """WikiExtractor writes `formula_7` for a formula, and `codice_7` for a piece of code."""
    is_wikipedia = None
    for piece in pieces:
        if is_wikipedia is None:
            is_wikipedia = piece.startswith(b'<doc id="')
        if is_wikipedia:
            piece, found = _PLACEHOLDER.subn(b"", piece)
            reading.dropped["tag"] += found
        yield piece


def _without_markdown(pieces: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """Link targets, images and front matter would become words. A link keeps its label."""

    def label(match: re.Match[bytes]) -> bytes:
        reading.dropped["tag"] += 1
        return _MARKDOWN.sub(label, match[1] or match[2] or b"")

    for number, piece in enumerate(pieces):
        if not number:
            piece, found = _FRONT_MATTER.subn(b"", piece)
            reading.dropped["tag"] += found
        yield _MARKDOWN.sub(label, piece)
