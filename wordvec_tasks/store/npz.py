"""NPZ files that are written piece by piece, and mapped in place of being read."""

import struct
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib import format as npy

from wordvec_tasks.compute.arrays import Array
from wordvec_tasks.store.files import write_in_slices

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ALIGNMENT = 64
_LOCAL_HEADER = 30
_ZIP64_FIELD = 20
_PADDING_FIELD = struct.Struct("<HH")
_PADDING_ID = 0xD935  # The extra field that the ZIP specification lists for alignment.


@dataclass(frozen=True)
class Pieces:
    """An array that need never be whole in memory: its consecutive pieces along the first axis."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pieces: Iterable[Array]


def write_npz(path: Path, arrays: Mapping[str, Array | Pieces]) -> None:
    """Like `numpy.savez`, with every array aligned for `map_npz`."""
    with path.open("wb") as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            whole = array if isinstance(array, Pieces) else Pieces(array.dtype, array.shape, [array])
            entry = zipfile.ZipInfo(f"{name}.npy")
            start = file.tell() + _LOCAL_HEADER + len(entry.filename) + _PADDING_FIELD.size + _ZIP64_FIELD
            padding = -start % _ALIGNMENT
            entry.extra = _PADDING_FIELD.pack(_PADDING_ID, padding) + bytes(padding)
            with archive.open(entry, "w", force_zip64=True) as member:
                header = {"descr": npy.dtype_to_descr(whole.dtype), "fortran_order": False, "shape": whole.shape}
                npy.write_array_header_1_0(member, header)
                for piece in whole.pieces:
                    write_in_slices(member, np.ascontiguousarray(piece, whole.dtype).reshape(-1).view(np.uint8).data)


def map_npz(path: Path) -> dict[str, Array]:
    """Read-only views of a file from `write_npz`. Only the pages that are used are ever read."""
    content = np.memmap(path, np.uint8, "r")
    arrays: dict[str, Array] = {}
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            with archive.open(entry) as member:
                npy.read_magic(member)
                shape, _, dtype = npy.read_array_header_1_0(member)
                header_size = member.tell()
            name_size, extra_size = struct.unpack_from("<HH", content.data, entry.header_offset + _LOCAL_HEADER - 4)
            start = entry.header_offset + _LOCAL_HEADER + name_size + extra_size + header_size
            arrays[entry.filename.removesuffix(".npy")] = np.ndarray(shape, dtype, content, start)
    return arrays


def map_matrix(path: Path) -> "csr_array":
    """Like `scipy.sparse.load_npz`, without the reading."""
    from scipy.sparse import csr_array

    arrays = map_npz(path)
    return csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=tuple(arrays["shape"]))
