"""Bytes in any supported encoding to UTF-8, strictly."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import IO

import numpy as np

from wordvec_tasks.core import charsets
from wordvec_tasks.core.errors import DataError

BLOCK_BYTES = 1 << 16
READ_AHEAD_BYTES = 1 << 24
DAMAGED = "\ufdd0"
"""Stands for a byte that could not be decoded. Unicode keeps this code for a program's own use."""

_SAMPLE_BYTES = 1 << 13
_DENSE_SAMPLE_BYTES = 1 << 10
_LONG_ASCII = re.compile(rb"([\0-\x7f]{100})[\0-\x7f]+([\0-\x7f]{100})")
_ZEROS_AT_AN_END = re.compile(rb"(?:(?<![^\n])\0++|(?<!\0)\0++(?![^\r\n]))")
# Undecodable bytes become these surrogates, as with Python's "surrogateescape" handler.
_STRAYS = re.compile("[\udc00-\udcff]+")
# The start of a UTF-8 character (but not é before a closing mark), or Chinese punctuation in GBK.
_HALF_CHARACTER = re.compile(rb"(?!\xe9[\x85\x92\x94\xa0\xbb])[\xe2-\xf4][\x80-\xbf]|[\xa1-\xa3][\xa1-\xbf]")


def _keep_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start]
    if error.encoding.startswith("gb"):
        # Windows writes the euro sign as this one byte, which Python's GBK lacks.
        return "€" if byte == 0x80 else chr(0xDC00 + byte), error.start + 1
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("wordvec-keep-bytes", _keep_bytes)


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
            return b"".join(Decoder(str(path), advice="Save the file as UTF-8").blocks(file)).decode()
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise DataError(f"{path}: {error.strerror}. Check the path.") from None


class Decoder:
    """Reads one file in one encoding, which is chosen at the first block that is not plain ASCII.

    A byte that does not fit is an error. With `on_damage`, it becomes DAMAGED, and that function is told the line
    and the problem.
    """

    def __init__(
        self, name: str, given: str | None = None, *, advice: str, on_damage: Callable[[int, str], None] | None = None
    ) -> None:
        self.name = name
        self.given = codecs.lookup(given).name if given else None
        self.encoding = self.given or "utf-8"
        self.repaired = 0
        """How many lines of UTF-8 held Windows-1252 too."""
        self._advice = advice
        self._on_damage = on_damage
        self._line = 1
        self._last_bad_line = 0
        self._allows_strays = False

    def blocks(self, file: IO[bytes]) -> Iterator[bytes]:
        """The file's text as UTF-8, without zero bytes."""
        blocks: Iterator[bytes] = iter(partial(file.read, BLOCK_BYTES), b"")
        head = next(blocks, b"")
        blocks = chain([head], blocks)
        if known := self._known_from(head):
            self.encoding = known
        else:
            for block in blocks:
                # ASCII says nothing about the encoding.
                if not block.isascii():
                    blocks = chain(self._choose(head, block, blocks), blocks)
                    break
                yield _without_zeros(block)
                self._line += _line_ends(block)
            else:
                return
        yield from self._decode(blocks)

    def _known_from(self, head: bytes) -> str | None:
        if marked := charsets.marked_encoding(head):
            self._allows_strays = not self.given and marked == "utf-8" and _is_mostly_ascii(head)
            return marked
        if self.encoding.startswith(("utf-16", "utf-32")):
            return self.given
        is_utf8 = _is_utf8(head)
        if (b"\0" in head or not (is_utf8 or self.given)) and (wide := charsets.wide_encoding(head, is_utf8)):
            if self.given:
                raise DataError(f"{self.name} is in {wide}, not in {self.given}. {self._advice}.")
            return wide
        if (b"\0" in head or not is_utf8) and charsets.is_binary(head):
            raise NotTextError(self.name, "binary")
        # This Japanese encoding is all ASCII, and this escape sequence starts its text.
        return self.given or ("iso2022_jp" if b"\x1b" in head and b"\x1b$B" in head and head.isascii() else None)

    def _choose(self, head: bytes, first: bytes, rest: Iterator[bytes]) -> list[bytes]:
        """Set the encoding, and return the blocks that were read to choose it."""
        read = [first]
        # A block that ends at its first accent is valid as the start of UTF-8, whatever its encoding is.
        if _is_utf8(first) and not first[:-2].isascii():
            self._allows_strays = _is_mostly_ascii(first)
            return read
        sample = _LONG_ASCII.sub(rb"\1\2", first)
        while len(sample) < _SAMPLE_BYTES and len(read) * BLOCK_BYTES < READ_AHEAD_BYTES and (block := next(rest, b"")):
            read.append(block)
            sample = sample[:-200] + _LONG_ASCII.sub(rb"\1\2", sample[-200:] + block)
        sample = sample.replace(b"\0", b"")
        if not charsets.is_mostly_utf8(sample):
            # The guess is slow, and a little text is enough when most byte values occur in it.
            sample = sample[: _DENSE_SAMPLE_BYTES if _is_varied(sample[:_DENSE_SAMPLE_BYTES]) else _SAMPLE_BYTES]
            declared = charsets.declared_encoding(head)
            self.encoding = declared or charsets.guess_encoding(sample)
            judged_as = charsets.WESTERN if self.encoding == "utf-8" else self.encoding
            if not declared and (nonsense := charsets.nonsense_in(sample.decode(judged_as, "ignore"), judged_as)):
                before = b"".join(read).partition(nonsense[:4].encode(judged_as))[0]
                line = self._line + before.count(b"\n")
                raise DataError(
                    f"{self.name}: cannot tell the encoding. The best guess, {judged_as}, gives {nonsense[:12]!r} "
                    f"on line {line}, so the file may be damaged, or too short to judge. {self._advice}."
                )
        self._allows_strays = self.encoding == "utf-8" and _is_mostly_ascii(sample)
        return read

    def _decode(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self.encoding)("wordvec-keep-bytes")
        is_utf8, at_start = self.encoding == "utf-8", True
        for block in chain(blocks, [b""]):
            if is_utf8 and block.isascii() and not decoder.getstate()[0]:
                utf8 = block
            else:
                try:
                    text = decoder.decode(block, final=not block)
                except UnicodeError as error:
                    raise DataError(f"{self.name}, line {self._line}: {error}. {self._advice}.") from None
                try:
                    utf8 = text.encode()
                except UnicodeEncodeError:
                    utf8 = "\n".join(map(self._mended, count(self._line), text.split("\n"))).encode()
            yield _without_zeros(utf8.removeprefix(codecs.BOM_UTF8) if at_start else utf8)
            self._line += _line_ends(utf8)
            at_start = False

    def _mended(self, number: int, line: str) -> str:
        """Western text in UTF-8 often has a line or a quotation mark that was pasted in from Windows-1252."""
        strays = [bytes(ord(code) & 0xFF for code in run) for run in _STRAYS.findall(line)]
        if not strays:
            return line
        if self._allows_strays and all(map(_is_western, strays)):
            self.repaired += 1
            return _STRAYS.sub(lambda run: run[0].encode(errors="surrogateescape").decode(charsets.WESTERN), line)
        problem = f"byte 0x{strays[0][0]:02x} is not valid {self.encoding}"
        if not self._on_damage:
            raise DataError(
                f"{self.name}, line {number}: {problem}, so the file is damaged, mixes encodings or is in another "
                f"one. {self._advice}."
            )
        if number != self._last_bad_line:
            self._on_damage(number, problem)
        self._last_bad_line = number
        return _STRAYS.sub(DAMAGED, line)


def _line_ends(block: bytes) -> int:
    """NumPy counts four times as fast, but is slow to start."""
    return block.count(b"\n") if len(block) < 4096 else int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10))


def _is_utf8(block: bytes) -> bool:
    try:
        return block.isascii() or codecs.utf_8_decode(block, "strict", False) is not None
    except UnicodeDecodeError:
        return False


def _is_mostly_ascii(block: bytes) -> bool:
    sample = block[:_SAMPLE_BYTES]
    return 2 * len(sample.decode("ascii", "ignore")) > len(sample)


def _is_varied(sample: bytes) -> bool:
    return len(set(sample).difference(range(0x80))) >= 64


def _is_western(strays: bytes) -> bool:
    """Whether these bytes are a few Western letters or marks, rather than Chinese or a part of a UTF-8 character."""
    return len(strays) < 4 and not _HALF_CHARACTER.match(strays) and "\ufffd" not in strays.decode("cp1252", "replace")


def _without_zeros(text: bytes) -> bytes:
    """Zero bytes pad files that were written in blocks. Inside a line they separate words."""
    return _ZEROS_AT_AN_END.sub(b"", text).replace(b"\0", b" ") if b"\0" in text else text
