"""Room for large arrays: memory if they are small, a nameless file if not."""

import math
import os
import shutil
import tempfile
import weakref

import numpy as np
from numpy.typing import DTypeLike

from decodekit.errors import DecodekitError
from decodekit.io.limits import free_memory

MOST_BYTES_IN_MEMORY = 2 * 10**9
ALWAYS_IN_MEMORY = 10**8


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An array to fill. A large one maps a temporary file, which lasts as long as any view.

    The file has no name, so the system frees it however the process ends.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= MOST_BYTES_IN_MEMORY and (size <= ALWAYS_IN_MEMORY or size <= free_memory() // 2):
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
    file = tempfile.TemporaryFile(prefix="decodekit-")  # noqa: SIM115 - closed with the array
    array = np.memmap(file, dtype, "w+", shape=shape)
    weakref.finalize(array.base, file.close)
    # On Linux, workers can open it by this name. Elsewhere they get a copy.
    array.filename = f"/proc/{os.getpid()}/fd/{file.fileno()}"
    return array
