"""Trials as cosine modes of time, in which slow noise and smooth signals are nearly diagonal."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.fft import dct, idct

VALUES_AT_ONCE = 2**22
# Only this many of the slowest modes may covary. That bounds the cost of very fine bins.
COUPLED_MODES = 48

View = Callable[[np.ndarray], np.ndarray]


def batches(count: int, values_each: int) -> list[slice]:
    """Slices of `count` items, each small enough to work on at once."""
    step = max(1, VALUES_AT_ONCE // values_each)
    return [slice(first, first + step) for first in range(0, count, step)]


def to_modes(bins: np.ndarray) -> np.ndarray:
    """... x T x rows x C, from bins to modes. May overwrite its input."""
    return bins if bins.shape[-3] == 1 else dct(bins, axis=-3, norm="ortho", overwrite_x=True)


def to_bins(modes: np.ndarray) -> np.ndarray:
    """The inverse of `to_modes`."""
    return modes if modes.shape[-3] == 1 else idct(modes, axis=-3, norm="ortho", overwrite_x=True)


def octaves(n_modes: int) -> np.ndarray:
    """Each mode's band: 0, 1, 2, 2, 3, 3, 3, 3, ..."""
    return np.frexp(np.arange(n_modes))[1]


def mix_slow_modes(matrices: np.ndarray, A: np.ndarray) -> None:
    """Multiply the leading modes of S x T x ... by S square matrices, in place."""
    if A.shape[1] == 1:  # a single mode's matrices are all 1
        return
    slow = A[:, : matrices.shape[1]]
    mixed = matrices.astype(A.dtype, copy=False) @ slow.reshape(*slow.shape[:2], -1)
    slow[:] = mixed.reshape(slow.shape)


def viewed(X: np.ndarray, view: View, dtype: Any) -> np.ndarray:
    """Trials x channels x bins, seen through `view`, as T x n x C."""
    values = np.empty((view(X[:1]).shape[2], *X.shape[:2]), dtype)
    for rows in batches(len(X), X[0].size):
        values[:, rows] = view(X[rows].astype(dtype, copy=False)).transpose(2, 0, 1)
    return values


def scaled_modes(values: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The modes of (values - centre) * scale. Overwrites `values`."""
    values -= centre
    values *= scale
    return to_modes(values)


class Modes:
    """The modes, T x n x C, of the `channels` that vary, centred and scaled without labels."""

    def __init__(self, values: np.ndarray) -> None:
        reach = np.ptp(values, axis=1).max(axis=0)
        self.channels = np.flatnonzero(reach)
        if not reach.all():
            values = values.take(self.channels, axis=2)
        self.centre = values.mean(axis=1, keepdims=True, dtype=float).astype(values.dtype)
        self.scale = 1 / reach[self.channels]
        self.values = scaled_modes(values, self.centre, self.scale)
        self.variances = np.einsum("tnc,tnc->tc", self.values, self.values) / values.shape[1]
