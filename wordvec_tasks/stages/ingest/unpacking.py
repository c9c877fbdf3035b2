"""Taking the compression and the archives off a file. They are known by their first bytes, not by their names."""

import errno
import io
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from wordvec_tasks.core.decoding import BLOCK_BYTES, NotTextError
from wordvec_tasks.core.errors import DataError, WordvecError
from wordvec_tasks.stages.ingest import compression, limits
from wordvec_tasks.stages.ingest.archives import Entry, tar_entries, zip_entries
from wordvec_tasks.stages.ingest.conventions import is_dataset_state, refuse_packed_table
from wordvec_tasks.stages.ingest.streams import Tap

_SIGNATURES = {
    "gz": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](?:1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zst": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "zip": rb"PK(?:\x03\x04|\x05\x06)",
    "tar": rb".{257}ustar(?:\x0000|  \x00)",
    "parquet": rb"PAR1[\x11-\x1f]",
    # The file format has a mark. A stream starts with the length of its schema and the offset of the schema's root.
    "arrow": rb"ARROW1\x00\x00|\xff{4}...\x00.\x00\x00\x00",
    "sqlite": rb"SQLite format 3\x00",
    "avro": rb"Obj\x01",
    "lz4": rb"\x04\x22\x4d\x18",
    "pdf": rb"%PDF-\d",
    "rtf": rb"\{\\rtf",
}
_SIGNATURE = re.compile(b"|".join(b"(?P<%s>%s)" % (kind.encode(), start) for kind, start in _SIGNATURES.items()), re.S)
_PACKED_SUFFIX = re.compile(r"(\.(gz|gzip|bz2|xz|zst|zstd))+$", re.IGNORECASE)
_COMPRESSIONS = {"gz": "gz", "gzip": "gz", "tgz": "gz", "bz2": "bz2", "xz": "xz", "zst": "zst", "zstd": "zst"}
_BY_SUFFIX = {"parquet": "parquet", "zip": "zip", "arrow": "arrow", "arrows": "arrow", "feather": "arrow"}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(zlib.error, zipfile.BadZipFile, tarfile.TarError, *compression.DAMAGE),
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
    **dict.fromkeys(("lz4", "snappy"), ("unsupported compression", "Unpack it first, or pack it as gz or zst")),
    **dict.fromkeys(("avro", "orc"), ("Avro or ORC table", "Save it as Parquet")),
    "sqlite": ("SQLite database", "Give it as sqlite:///PATH, and set ingest.query"),
}
# Plain text goes under these suffixes too, so they count only with the signature of old Office files.
_OLD_OFFICE = {"doc": _WORD, "xls": _WORKBOOK}


class Member(NamedTuple):
    name: str
    size: int
    file: IO[bytes]
    depth: int = 0
    is_decompressed: bool = False
    """Whether the compression that its name tells of is off already."""
    again: Callable[[], IO[bytes]] | None = None
    """Starts a stream afresh, where that is possible."""


def suffix_of(name: str) -> str:
    """The suffix that tells the format: `csv` for `a.CSV.gz`."""
    _, dot, suffix = _PACKED_SUFFIX.sub("", name).rpartition(".")
    return suffix.lower() if dot else ""


def is_packed(head: bytes) -> bool:
    """Whether a file that starts so is anything but plain lines of text."""
    return _SIGNATURE.match(head) is not None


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
        """`parquet`, `arrow`, a compression or archive format, or None for what may be text."""
        head = member.file.peek(512)[:512]  # type: ignore[attr-defined]
        signature = _SIGNATURE.match(head)
        kind, suffix = signature and signature.lastgroup, suffix_of(member.name)
        if foreign := _FOREIGN.get(suffix) or _FOREIGN.get(kind or ""):
            raise NotTextError(member.name, *foreign)
        if head.startswith(b"\xd0\xcf\x11\xe0"):
            raise NotTextError(member.name, *_OLD_OFFICE.get(suffix, _OFFICE))
        if is_dataset_state(member.name, head):
            raise NotTextError(member.name, "dataset record", "Give the dataset's folder")
        # A packed file whose first bytes are damaged must not pass for some binary file. Text may keep such a name.
        if not kind and _CONTROL.search(head) and not head.startswith(_UTF16_MARKS):
            packing = _COMPRESSIONS.get(member.name.rpartition(".")[2].lower())
            kind = packing if packing and not member.is_decompressed else "tar" if suffix in ("tar", "tgz") else None
        return kind or _BY_SUFFIX.get(suffix)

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
                yield self._decompressed(packed, self._earning(packed, packed.file), kind)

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
            yield from self._members(packed, zip_entries(archive, packed.name))

    def _tar(self, packed: Member) -> Iterator[Member]:
        with ExitStack() as stack:
            if not _again(packed):
                packed = packed._replace(file=stack.enter_context(self.seekable(packed)))
                packed.file.seek(0)
            again = _again(packed)
            assert again
            file = self._earning(packed, packed.file)
            entries = tar_entries(file, packed.name, lambda: self._earning(packed, again()), self._scratch)
            yield from self._members(packed, entries)

    def _members(self, archive: Member, entries: Iterable[Entry]) -> Iterator[Member]:
        paths, opened = [], set()

        def open_entry(entry: Entry) -> Any:
            opened.add(entry.path)
            refuse_packed_table(archive.name, [entry.path], [entry.path])
            return entry.open()

        for entry in entries:
            paths.append(entry.path)
            yield self._member(archive, f"{archive.name}/{entry.path}", entry.size, partial(open_entry, entry))
        refuse_packed_table(archive.name, paths, opened)

    def _decompressed(self, packed: Member, file: IO[bytes], kind: str) -> Member:
        member = self._member(packed, packed.name, packed.size, lambda: compression.decompressed(file, kind))
        if outer := _again(packed):
            member = member._replace(
                again=lambda: self._decompressed(packed, self._earning(packed, outer()), kind).file
            )
        return member._replace(is_decompressed=True)

    def _earning(self, packed: Member, file: IO[bytes]) -> IO[bytes]:
        """The allowance grows with what has been read, so that even a large bomb is refused at its start."""

        def read(size: int) -> bytes:
            block = file.read(size)
            self.allow(len(block))
            return block

        return file if packed.depth else io.BufferedReader(Tap(read))

    def _member(self, packed: Member, name: str, size: int, open_file: Callable[[], Any]) -> Member:
        # Opened at the first read, so that an excluded member costs nothing and a bad one can be skipped.
        opened = cache(open_file)

        def read(size: int) -> bytes:
            with _undamaged(name):
                block: bytes = opened().read(min(size, 16 * BLOCK_BYTES))
            self.charge(len(block))
            return block

        return Member(name, size, io.BufferedReader(Tap(read), BLOCK_BYTES), packed.depth + 1)


def _again(member: Member) -> Callable[[], IO[bytes]] | None:
    def rewound() -> IO[bytes]:
        member.file.seek(0)
        return member.file

    return rewound if member.file.seekable() else member.again


@contextmanager
def _undamaged(name: str) -> Iterator[None]:
    try:
        yield
    except WordvecError:
        raise
    except _DAMAGE as error:
        # The system's own faults have a number, and may pass; a damaged zip index can ask for an impossible seek.
        if getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise
        detail = "it needs a password" if "encrypted" in str(error) else str(error) or "it ends too soon"
        raise DataError(f"{name} cannot be unpacked ({detail}). Fetch or pack it again.") from None
