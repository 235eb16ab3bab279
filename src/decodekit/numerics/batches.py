"""Per-channel scaling of trials that are read a few at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

# Values in one chunk: small enough to stay in the processor's cache.
CHUNK_VALUES = 2**19


def chunks(X: Any) -> Iterator[np.ndarray]:
    """`X` (trials x channels x time), a few trials at a time."""
    step = max(1, CHUNK_VALUES // (X.shape[1] * X.shape[2]))
    return (X[first : first + step] for first in range(0, len(X), step))


def channel_moments(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean and SD over trials and time, as channels x 1, in one pass."""
    # Subtracting a sample first keeps the sums accurate, and a constant channel exactly zero.
    origin = X[:1][0, :, :1]
    sums, squares = np.zeros((2, X.shape[1]))
    for chunk in chunks(X):
        centred = chunk - origin
        sums += np.einsum("nct->c", centred)
        squares += np.einsum("nct,nct->c", centred, centred)
    count = len(X) * X.shape[2]
    variance = (squares / count - (sums / count) ** 2).clip(min=0)
    return origin + sums[:, None] / count, np.sqrt(variance)[:, None]
