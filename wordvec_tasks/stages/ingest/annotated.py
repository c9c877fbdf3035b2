"""Subtitles and CoNLL-U treebanks, whose text lies between lines of timings or among columns of annotations."""

import re
from collections.abc import Iterable, Iterator

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.streams import END, whole_pieces

_TIME = rb"(?:\d+:)?\d\d?:\d\d?(?:[.,:]\d+)?"
_TIMING = re.compile(rb" *%s(?: *--> *|,)%s(?: |$)" % (_TIME, _TIME), re.MULTILINE)
# A timetable has no fractions of a second.
_SUBTITLES = re.compile(
    rb"\s*(?:WEBVTT\b|\[Script Info\]|(?:\d+ *\n)?(?= *[\d:]+[.,]\d{2,3}[ ,-])%s)" % _TIMING.pattern, re.MULTILINE
)
_CUE_MARKUP = re.compile(rb"\{\\[^{}]*\}|<\d[\d:.]*>|</?(?:[bciuv]|lang|font)(?:[. ][^<>]*)?>")
_CONLLU = re.compile(rb"(?:#[^\n]*\n|\n)*+1(?:-\d+)?(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}\n")
_COLUMNS = {"form": 1, "2": 1, "lemma": 2, "3": 2}


def annotated_format(head: bytes) -> str | None:
    """`subtitles` or `conllu`, for a file that begins as one."""
    return "subtitles" if _SUBTITLES.match(head) else "conllu" if _CONLLU.match(head) and b"\t_" in head else None


def read_subtitles(head: bytes, blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """SubRip, WebVTT, SubViewer and SubStation Alpha. Each cue is a document."""
    is_substation, is_webvtt = head.lstrip().startswith(b"[Script"), head.lstrip().startswith(b"WEBVTT")
    for groups in _groups_of_lines(blocks):
        cues: list[list[bytes]] = []
        for lines in groups:
            if is_substation:
                found = [[line.split(b",", 9)[-1]] for line in lines if line.startswith(b"Dialogue:")]
            else:
                found = _cues(lines, untimed_is_text=not is_webvtt)
            reading.dropped["annotation_line"] += len(lines) - sum(map(len, found))
            cues += found
        text, tags = _CUE_MARKUP.subn(b"", b"".join(b"\n".join(cue) + END for cue in cues))
        reading.dropped["tag"] += tags
        yield re.sub(rb"\\[Nnh]", b" ", text) if is_substation else text


def read_conllu(blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """Each sentence is a document, with a space between its words."""
    reading.text_field = reading.settings.text_field or "form"
    column = _COLUMNS.get(reading.text_field.lower().replace("text", "form"))
    if column is None:
        raise DataError(f"{reading.name} is CoNLL-U. Set ingest.text_field to 'form' or 'lemma', or leave it unset.")
    for groups in _groups_of_lines(blocks):
        yield b"".join(b" ".join(_words(lines, column, reading)) + END for lines in groups)


def _cues(lines: list[bytes], untimed_is_text: bool) -> list[list[bytes]]:
    """What follows each timing. The blank line between two cues may be missing, or one may lie inside a cue."""
    timings = [number for number, line in enumerate(lines) if _TIMING.match(line)]
    if not timings:
        return [lines] if untimed_is_text else []
    ends = [at - lines[at - 1].strip().isdigit() for at in timings[1:]]
    return [lines[start + 1 : end] for start, end in zip(timings, [*ends, len(lines)], strict=True)]


def _words(lines: list[bytes], column: int, reading: Reading) -> Iterator[bytes]:
    covered = 0
    for line in lines:
        cells = line.split(b"\t")
        first, is_range, last = cells[0].partition(b"-")
        if line.startswith(b"#") or b"." in first:
            reading.dropped["annotation_line"] += 1
        elif len(cells) < 10 or not (first + last).isdigit() or not first:
            reading.reject(f"at {line[:40].decode(errors='ignore')!r}", "a word's line needs an id and ten columns")
        elif is_range:
            # "don't" is written once as it stands, and then as its parts. Only the parts have lemmas.
            if column == 1 and last:
                covered = int(last)
                yield cells[1]
        elif int(first) > covered:
            yield cells[column]


def _groups_of_lines(blocks: Iterable[bytes]) -> Iterator[list[list[bytes]]]:
    """For each block, the groups of lines that blank lines separate."""
    for piece in whole_pieces(blocks, b"\n\n", limits.RECORD_BYTES):
        yield [group.split(b"\n") for group in re.split(rb"\n\s*\n", piece.strip()) if group]
