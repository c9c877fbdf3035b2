"""Bytes in any supported encoding to UTF-8, strictly."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from wordvec_tasks.core.errors import DataError

BLOCK_BYTES = 1 << 16
EVIDENCE_BYTES = 1 << 24

_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_CANDIDATES = (*_MARKED, "ascii", "utf-8", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252")

# Almost any bytes are valid in these, a short UTF-8 text with a stray byte too. Real Chinese scores higher,
# and from a sentence on it also outscores damaged Big5 that is read as GB18030.
_TWO_BYTE = ("gb18030", "big5")
_LEAST_CONFIDENCE = 0.01
_SENTENCE_BYTES = 64
_LEAST_CONFIDENCE_IN_SENTENCES = 0.03


class NotTextError(DataError):
    """A file of another kind. In a folder it is ignored; given by name it is refused."""

    def __init__(self, name: str, kind: str, mend: str = "Give plain text, JSON, CSV, TSV or Parquet") -> None:
        super().__init__(name, kind, mend)
        self.kind = kind

    def __str__(self) -> str:
        return "{}: cannot read this kind of file ({}). {}.".format(*self.args)


def read_text(path: Path) -> str:
    """A small file's text, without a byte-order mark. Line ends are left as they are."""
    try:
        with path.open("rb") as file:
            return b"".join(Decoder(str(path), mend="Save the file as UTF-8").blocks(file)).decode()
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise DataError(f"{path}: {error.strerror}. Check the path.") from None


class Decoder:
    """Reads one file in one encoding, which is settled at the first block that is not plain ASCII."""

    def __init__(self, name: str, given: str | None = None, *, mend: str) -> None:
        self.name = name
        self.given = codecs.lookup(given).name if given else None
        self.encoding = self.given or "utf-8"
        self._mend = mend
        self._line = 1

    def blocks(self, file: IO[bytes]) -> Iterator[bytes]:
        """The file's text as UTF-8. A block may end inside a character."""
        block = file.read(BLOCK_BYTES)
        at_start = True
        # ASCII says nothing about the encoding, unless its zero bytes betray UTF-16 or a binary file.
        if not self.given and b"\0" not in block:
            while block and block.isascii():
                yield block
                self._line += block.count(b"\n")
                block, at_start = file.read(BLOCK_BYTES), False
        if block:
            evidence = block + file.read(EVIDENCE_BYTES) if len(block) == BLOCK_BYTES else block
            self._settle(evidence, at_start)
            yield from self._decode(_blocks_of(evidence, file), at_start)

    def _settle(self, evidence: bytes, at_start: bool) -> None:
        import chardet  # Slow to import, and a query reads no text.

        if b"\0" not in evidence and not evidence.startswith((codecs.BOM_LE, codecs.BOM_BE)) and not self.given:
            # Lines of ASCII fit every candidate, and would drown a few lines of Chinese among them.
            evidence = b"".join(line for line in io.BytesIO(evidence) if not line.isascii())
        found = chardet.detect(
            evidence, max_bytes=len(evidence), include_encodings=_CANDIDATES, no_match_encoding=None, compat_names=False
        )
        encoding = found["encoding"]
        # No encoding with no confidence means that none fits; strict UTF-8 will then name the place.
        if encoding is None and found["confidence"] and at_start and not self.encoding.startswith(_MARKED):
            raise NotTextError(self.name, "binary")
        least = _LEAST_CONFIDENCE if len(evidence) < _SENTENCE_BYTES else _LEAST_CONFIDENCE_IN_SENTENCES
        if encoding and encoding.startswith(_TWO_BYTE) and found["confidence"] < least:
            return
        if encoding and (not self.given or encoding in _MARKED):
            self.encoding = "utf-8" if encoding == "ascii" else encoding

    def _decode(self, blocks: Iterator[bytes], at_start: bool) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        try:
            for block in blocks:
                text = decoder.decode(block, final=not block)
                utf8 = block if self.encoding == "utf-8" else text.encode()
                yield utf8.removeprefix(codecs.BOM_UTF8) if at_start else utf8
                self._line += utf8.count(b"\n")
                at_start = False
        except UnicodeDecodeError as error:
            line = self._line + error.object[: error.start].count(b"\n")
            raise DataError(
                f"{self.name}, line {line}: byte 0x{error.object[error.start]:02x} is not valid {self.encoding}, so "
                f"the file is damaged, mixes encodings or is in another one. {self._mend}."
            ) from None
        except UnicodeError as error:
            raise DataError(f"{self.name}, line {self._line}: {error}. {self._mend}.") from None


def _blocks_of(evidence: bytes, file: IO[bytes]) -> Iterator[bytes]:
    """What was read ahead, the rest of the file, and an empty block for its end."""
    for start in range(0, len(evidence), BLOCK_BYTES):
        yield evidence[start : start + BLOCK_BYTES]
    while block := file.read(BLOCK_BYTES):
        yield block
    yield b""
