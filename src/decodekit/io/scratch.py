"""Room for large arrays: memory if they are small, a self-deleting file if not."""

import math
import os
import shutil
import tempfile
import weakref
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from decodekit.errors import DecodekitError

MOST_BYTES_IN_MEMORY = 2 * 10**9


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An array to fill. A large one maps a temporary file, which lasts as long as any view."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= MOST_BYTES_IN_MEMORY:
        return np.empty(shape, dtype)
    folder = tempfile.gettempdir()
    free = shutil.disk_usage(folder).free
    if size > free:
        raise DecodekitError(
            f"the data would be {' x '.join(map(str, shape))} values, {size / 1e9:,.1f} GB, "
            f"but {folder} has {free / 1e9:,.1f} GB free. Use a wider bin, a shorter window or "
            "fewer channels or trials, or set TMPDIR to a larger disk",
            key="bin",
        )
    handle, name = tempfile.mkstemp(prefix="decodekit-", suffix=".dat")
    os.close(handle)
    array = np.memmap(name, dtype, "w+", shape=shape)
    weakref.finalize(array.base, Path(name).unlink, missing_ok=True)
    return array
