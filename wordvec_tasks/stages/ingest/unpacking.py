"""Taking the compression and the archives off a file. They are known by their first bytes, not by their names."""

import bz2
import errno
import gzip
import io
import lzma
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import pyarrow as pa

from wordvec_tasks.core.decoding import BLOCK_BYTES, NotTextError
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.streams import Tap

_SIGNATURES = {
    "gz": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](?:1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zst": rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18",
    "zip": rb"PK(?:\x03\x04|\x05\x06)",
    "tar": rb".{257}ustar(?:\x0000|  \x00)",
    "parquet": rb"PAR1[\x11-\x1f]",
    "pdf": rb"%PDF-\d",
    "rtf": rb"\{\\rtf",
}
_SIGNATURE = re.compile(b"|".join(b"(?P<%s>%s)" % (kind.encode(), start) for kind, start in _SIGNATURES.items()), re.S)
_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "gz": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_PACKED_SUFFIX = re.compile(r"(\.(gz|gzip|bz2|xz|zst|zstd))+$", re.IGNORECASE)
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)

_PDF = ("PDF", "Convert it to text first, for example with `pdftotext`")
_WORD = ("word-processor document", "Save it as plain text, or convert it with `pandoc -t plain`")
_WORKBOOK = ("workbook", "Save each sheet as CSV")
_OFFICE = ("office document", "Save it as plain text or CSV")
_FOREIGN = {
    "pdf": _PDF,
    **dict.fromkeys(("docx", "odt", "rtf", "epub", "pages"), _WORD),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "ods", "numbers"), _WORKBOOK),
    **dict.fromkeys(("pptx", "odp"), _OFFICE),
    **dict.fromkeys(("7z", "rar"), ("archive", "Unpack it first, or pack it as zip or tar")),
}
# Plain text goes under these suffixes too, so they count only with the signature of old Office files.
_OLD_OFFICE = {"doc": _WORD, "xls": _WORKBOOK}


class Member(NamedTuple):
    name: str
    size: int
    file: IO[bytes]
    depth: int = 0


class _TarEntry(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        """Left alone, tarfile takes a cut-off or damaged header for the end of the archive."""
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None


def suffix_of(name: str) -> str:
    """The suffix that tells the format: `csv` for `a.CSV.gz`."""
    _, dot, suffix = _PACKED_SUFFIX.sub("", name).rpartition(".")
    return suffix.lower() if dot else ""


class Unpacker:
    """Opens the layers of one file, and refuses it once they have grown too much."""

    def __init__(self, name: str, scratch: Path | None) -> None:
        self._name = name
        self._scratch = scratch
        self._allowance = limits.UNPACKING_GRACE_BYTES

    def charge(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise DataError(
                f"{self._name} unpacks to more than {limits.UNPACKING_RATIO} times its size, which text does not. "
                "If you trust it, unpack it yourself."
            )

    def allow(self, size: int) -> None:
        self._allowance += limits.UNPACKING_RATIO * size

    def kind_of(self, member: Member) -> str | None:
        """`parquet`, a compression or archive format, or None for what may be text."""
        head = member.file.peek(512)[:512]  # type: ignore[attr-defined]
        signature = _SIGNATURE.match(head)
        kind, suffix = signature and signature.lastgroup, suffix_of(member.name)
        if foreign := _FOREIGN.get(suffix) or _FOREIGN.get(kind or ""):
            raise NotTextError(member.name, *foreign)
        if head.startswith(b"\xd0\xcf\x11\xe0"):
            raise NotTextError(member.name, *_OLD_OFFICE.get(suffix, _OFFICE))
        return kind or (suffix if suffix in ("parquet", "zip") else None)

    def open(self, packed: Member, kind: str) -> Iterator[Member]:
        """What lies one layer down. Each member must be read before the next is asked for."""
        if packed.depth >= limits.PACKING_DEPTH:
            raise DataError(f"{packed.name} is packed more than {limits.PACKING_DEPTH} layers deep. Unpack it first.")
        with _undamaged(packed.name):
            if kind == "zip":
                yield from self._zip(packed)
            elif kind == "tar":
                yield from self._tar(packed)
            else:
                file = packed.file if packed.depth else self._earning(packed.file)
                yield self._member(packed, packed.name, packed.size, lambda: _DECOMPRESSORS[kind](file))

    @contextmanager
    def seekable(self, member: Member) -> Iterator[IO[bytes]]:
        """Zip and Parquet keep their index at the end, so a stream of either is first copied to disk."""
        if not member.depth:
            self.allow(member.size)
        if member.file.seekable():
            yield member.file
            return
        with tempfile.TemporaryFile(dir=self._scratch) as copy:
            shutil.copyfileobj(member.file, copy)
            yield copy

    def _zip(self, packed: Member) -> Iterator[Member]:
        with self.seekable(packed) as file, zipfile.ZipFile(file) as archive:
            if "[Content_Types].xml" in archive.namelist():
                raise NotTextError(packed.name, *_OFFICE)
            entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
            for entry in sorted(entries, key=lambda entry: entry.filename):
                name = _inside(packed, entry.filename)
                yield self._member(packed, name, entry.compress_size, partial(archive.open, entry))

    def _tar(self, packed: Member) -> Iterator[Member]:
        file = packed.file if packed.depth else self._earning(packed.file)
        with tarfile.open(fileobj=file, mode="r|", errors="backslashreplace", tarinfo=_TarEntry) as archive:
            for entry in archive:
                if entry.isfile():
                    name = _inside(packed, entry.name)
                    yield self._member(packed, name, entry.size, partial(archive.extractfile, entry))
        # The checksum of a compressed archive comes after the archive's own end.
        while file.read(BLOCK_BYTES):
            pass

    def _earning(self, file: IO[bytes]) -> IO[bytes]:
        """The allowance grows with what has been read, so that even a large bomb is refused at its start."""

        def read(size: int) -> bytes:
            block = file.read(size)
            self.allow(len(block))
            return block

        return io.BufferedReader(Tap(read))

    def _member(self, packed: Member, name: str, size: int, open_file: Callable[[], Any]) -> Member:
        # Opened at the first read, so that an excluded member costs nothing and a bad one can be skipped.
        opened = cache(open_file)

        def read(size: int) -> bytes:
            with _undamaged(name):
                block: bytes = opened().read(min(size, 16 * BLOCK_BYTES))
            self.charge(len(block))
            return block

        return Member(name, size, io.BufferedReader(Tap(read), BLOCK_BYTES), packed.depth + 1)


def _inside(archive: Member, path: str) -> str:
    steps = [step for step in path.replace("\\", "/").split("/") if step not in ("", ".", "..")]
    return "/".join([archive.name, *steps])


@contextmanager
def _undamaged(name: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except _DAMAGE as error:
        # The system's own faults have a number, and may pass; a damaged zip index can ask for an impossible seek.
        if getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise
        detail = "it needs a password" if "encrypted" in str(error) else str(error) or "it ends too soon"
        raise DataError(f"{name} cannot be unpacked ({detail}). Fetch or pack it again.") from None
