"""Hands an array to worker processes on this machine, without a copy where it maps a file.

joblib does this too, but it rebuilds a transposed view of a memory map in the wrong order.
"""

import mmap
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np


def safe_for_joblib(array: np.ndarray) -> np.ndarray:
    """The same values in the same memory, which also a user's own joblib workers get intact."""
    if (root := _memory_map(array)) is None:
        return array
    steps = [step for step, length in zip(array.strides, array.shape, strict=True) if length > 1]
    is_in_order = root.flags.c_contiguous and [*steps, 0] == sorted([*steps, 0], reverse=True)
    return array if is_in_order else _disguised(array)


def for_workers(array: np.ndarray) -> Any:
    """Something that joblib delivers to a worker as an array equal to `array`."""
    if (root := _memory_map(array)) is None:
        return array
    if root.filename and root.mode != "c":  # what was written in mode "c" is not in the file
        offset = root.offset + array.ctypes.data - root.ctypes.data
        view = _FileView(str(root.filename), array.shape, array.dtype, offset, array.strides)
        if view.shows(array):
            return view
    return _disguised(array)


def _memory_map(array: Any) -> np.memmap | None:
    """The whole mapped array that this is a view of."""
    while array is not None:
        base = array.obj if isinstance(array, memoryview) else getattr(array, "base", None)
        if isinstance(base, mmap.mmap):
            return array if isinstance(array, np.memmap) else None
        array = base
    return None


def _disguised(array: np.ndarray) -> np.ndarray:
    """A view in which joblib sees no memory map, so that it sends a copy."""
    return np.asarray(array.data)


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
