"""Walks through a large array a few trials at a time."""

from collections.abc import Iterator

import numpy as np

CHUNK_BYTES = 2**26
CACHE_BYTES = 2**18  # temporaries of this size stay in the processor's cache


def trial_chunks(data: np.ndarray, size: int | None = None) -> Iterator[slice]:
    """Slices of the first axis, each of about `size` bytes, by default CHUNK_BYTES."""
    step = max(1, (size or CHUNK_BYTES) // max(1, data[:1].nbytes))
    return (slice(first, first + step) for first in range(0, len(data), step))
