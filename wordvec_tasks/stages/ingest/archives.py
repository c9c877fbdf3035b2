"""The entries of zip and tar archives, as the folders that they would unpack to."""

import re
import shutil
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from stat import S_ISLNK
from typing import IO, Any, NamedTuple, NoReturn, Self

from wordvec_tasks.core.charsets import guess_encoding, nonsense_in
from wordvec_tasks.core.decoding import BLOCK_BYTES, NotTextError
from wordvec_tasks.core.errors import DataError

_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075
# The guesser knows none of the Latin code pages of DOS, which zip uses.
_ZIP_CODE_PAGES = ("gb18030", "cp950", "cp932", "cp949", "euc_jp", "cp866", "cp1251", "cp874")
_SEPARATOR = re.compile(rb"(?<![\x80-\xff])\\")


class Entry(NamedTuple):
    path: str
    size: int
    open: Callable[[], Any]
    """Gives an object with `read(size)`, or raises why the entry cannot be read."""


def zip_entries(archive: zipfile.ZipFile, name: str) -> list[Entry]:
    """In the order of their names. Of two with one name the later counts, as when they are unpacked."""
    infos = archive.infolist()
    paths = zip(_zip_names(infos), infos, strict=True)
    files = {_cleaned(path): info for path, info in paths if not path.endswith("/")}
    return [
        Entry(path, info.compress_size, partial(archive.open, info))
        if not S_ISLNK(info.external_attr >> 16)
        else Entry(path, 0, partial(_not_text, f"{name}/{path}", "symbolic link"))
        for path, info in sorted(files.items())
    ]


def _zip_names(infos: list[zipfile.ZipInfo]) -> Iterator[str]:
    """A name that is not marked as UTF-8 is in the code page of the computer that packed it."""
    raw = [info.orig_filename.encode("utf-8" if info.flag_bits & _UTF8_FLAG else "cp437") for info in infos]
    known = [_unicode_path(info, name) or _decoded(name, "utf-8") for info, name in zip(infos, raw, strict=True)]
    sample = b"\n".join(name for name, text in zip(raw, known, strict=True) if text is None)[:BLOCK_BYTES]
    guess = guess_encoding(sample) if sample else None
    if guess not in _ZIP_CODE_PAGES or nonsense_in(sample.decode(guess, "ignore"), guess):
        guess = None
    for name, text in zip(raw, known, strict=True):
        text = text or (guess and _decoded(name, guess))
        # Where the code page is unknown, the byte of a backslash may be the second half of a character.
        yield text.replace("\\", "/") if text else _SEPARATOR.sub(b"/", name).decode("cp437")


def _unicode_path(info: zipfile.ZipInfo, name: bytes) -> str | None:
    """Some programs add the name in UTF-8 as an extra field, with a checksum of the name that it stands for."""
    extra = info.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == _UNICODE_PATH_FIELD and extra[4:9] == struct.pack("<BL", 1, zlib.crc32(name)):
            return _decoded(extra[9 : 4 + size], "utf-8")
        extra = extra[4 + size :]
    return None


def _decoded(name: bytes, encoding: str) -> str | None:
    with suppress(UnicodeError):
        return name.decode(encoding)
    return None


def tar_entries(file: IO[bytes], name: str, again: Callable[[], IO[bytes]], scratch: Path | None) -> Iterator[Entry]:
    """In the archive's own order, and then the hard links, for which `again` gives the archive once more."""
    contents: dict[str, str] = {}
    links: dict[str, list[str]] = {}
    for archive, info, path in _tar_headers(file):
        target = contents.get(_tar_path(info.linkname)) if info.islnk() else None
        if path in contents:
            same = partial(_not_text, f"{name}/{path}", "listed twice")
            yield Entry(path, 0, same if target == contents[path] else partial(_two_versions, f"{name}/{path}"))
        elif info.isfile():
            contents[path] = path
            yield Entry(path, info.size, partial(archive.extractfile, info))
        elif target:
            contents[path] = target
            links.setdefault(target, []).append(path)
        elif not info.isdir():
            kind = "symbolic link" if info.issym() else "broken link" if info.islnk() else "not a regular file"
            yield Entry(path, 0, partial(_not_text, f"{name}/{path}", kind))
    for archive, info, path in _tar_headers(again()) if links else ():
        if info.isfile() and path in links and (content := archive.extractfile(info)):
            with tempfile.SpooledTemporaryFile(16 * BLOCK_BYTES, dir=str(scratch) if scratch else None) as copy:
                shutil.copyfileobj(content, copy)
                for link in links.pop(path):
                    copy.seek(0)
                    yield Entry(link, info.size, lambda: copy)
            if not links:
                return


def _tar_headers(file: IO[bytes]) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo, str]]:
    after_zeros = False

    class Header(tarfile.TarInfo):
        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
            """Left alone, tarfile takes a cut-off or damaged header for the end of the archive."""
            nonlocal after_zeros
            may_end, after_zeros = after_zeros, False
            try:
                return super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                after_zeros = type(error).__name__ == "EOFHeaderError"
                if after_zeros or (may_end and type(error).__name__ == "EmptyHeaderError"):
                    raise
                raise tarfile.ReadError(str(error)) from None

    # Zeros end an archive, but another may follow it. Reading on also reaches the checksum of a compressed one.
    with tarfile.open(fileobj=file, mode="r|", errors="backslashreplace", tarinfo=Header, ignore_zeros=True) as archive:
        for info in archive:
            yield archive, info, _tar_path(info.name)


def _tar_path(name: str) -> str:
    """A backslash parts folders, unless it stands for a byte that is not UTF-8."""
    return _cleaned(re.sub(r"\\(?!x[89a-f][0-9a-f])", "/", name))


def _cleaned(path: str) -> str:
    return "/".join(step for step in path.split("/") if step not in ("", ".", ".."))


def _not_text(name: str, kind: str) -> NoReturn:
    raise NotTextError(name, kind)


def _two_versions(name: str) -> NoReturn:
    raise DataError(f"{name} is in its archive in two versions, as after `tar --update`. Unpack the archive first.")
