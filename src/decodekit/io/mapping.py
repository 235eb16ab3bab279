"""Hands an array to worker processes on this machine, without a copy where it maps a file.

joblib does this too, but it rebuilds a transposed view of a memory map in the wrong order.
"""

import mmap
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np


def for_workers(array: np.ndarray) -> Any:
    """Something that joblib delivers to a worker as an array equal to `array`."""
    root: Any = array
    while getattr(root, "base", None) is not None and not isinstance(root.base, mmap.mmap):
        root = root.base
    if not isinstance(root, np.memmap):
        return array
    if root.filename and root.mode != "c":  # what was written in mode "c" is not in the file
        offset = root.offset + array.ctypes.data - root.ctypes.data
        view = _FileView(str(root.filename), array.shape, array.dtype, offset, array.strides)
        if view.shows(array):
            return view
    return np.asarray(array.data)  # joblib now sees no memory map, and copies it once


@dataclass(frozen=True)
class _FileView:
    """Where an array lies in a file. It is unpickled as that array."""

    filename: str
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int
    strides: tuple[int, ...]

    def __reduce__(self) -> tuple:
        return _mapped, astuple(self)

    def shows(self, array: np.ndarray) -> bool:
        """False if the file was deleted or replaced since `array` was mapped."""
        try:
            again = _mapped(*astuple(self))
        except (OSError, ValueError):
            return False
        sample = tuple(slice(None, None, 1 + length // 16) for length in self.shape)
        return again[sample].tobytes() == array[sample].tobytes()


def _mapped(filename: str, shape: tuple, dtype: np.dtype, offset: int, strides: tuple) -> Any:
    with Path(filename).open("rb") as file:
        buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.ndarray(shape, dtype, buffer, offset, strides)
