"""Reading compressed files to their very end."""

import bz2
import gzip
import lzma
import sys
from collections.abc import Callable
from typing import IO, Any

from wordvec_tasks.core.decoding import BLOCK_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAMAGE = (lzma.LZMAError, zstd.ZstdError)

_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
    # `zstd --long=31` packs large dumps. Memory for the window is touched only as far as the file fills it.
    "zst": lambda: zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31}),
}


def decompressed(file: IO[bytes], kind: str) -> Any:
    """An object whose `read(size)` gives the content."""
    return gzip.GzipFile(fileobj=file) if kind == "gz" else _Streams(file, _DECOMPRESSORS[kind])


class _Streams:
    """A file may hold many streams. `bz2.open` and `lzma.open` take a damaged or padded later one for the end."""

    def __init__(self, file: IO[bytes], new_decompressor: Callable[[], Any]) -> None:
        self._file, self._new = file, new_decompressor
        self._stream = new_decompressor()

    def read(self, size: int) -> bytes:
        while True:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data.lstrip(b"\0")
                while not packed:
                    if not (block := self._file.read(BLOCK_BYTES)):
                        return b""
                    packed = block.lstrip(b"\0")
                self._stream = self._new()
            elif self._stream.needs_input and not (packed := self._file.read(BLOCK_BYTES)):
                raise EOFError
            if content := self._stream.decompress(packed, size):
                return bytes(content)
