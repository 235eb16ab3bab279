"""Solves (A + shift I) X = B for a stack of positive semi-definite matrices."""

from functools import cached_property

import numpy as np
from scipy.linalg import get_lapack_funcs

# An eigendecomposition costs about this many Cholesky solves, and then serves any shift.
SOLVES_PER_DECOMPOSITION = 16


class ShiftedSolver:
    """By Cholesky while few shifts are asked for, then by one eigendecomposition."""

    def __init__(self, A: np.ndarray) -> None:
        self.A = A
        self._solves = 0

    def solve(self, B: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """`B` broadcasts to W x size x columns, and `shifts` to W x columns."""
        n_windows, size, _ = self.A.shape
        B = np.broadcast_to(B, (n_windows, *B.shape[-2:]))
        shifts = np.broadcast_to(shifts, (n_windows, B.shape[2])).astype(self.A.dtype)
        self._solves += 1
        if self._solves <= SOLVES_PER_DECOMPOSITION and (shifts == shifts[:, :1]).all():
            shifted = self.A.copy()
            shifted.reshape(n_windows, -1)[:, :: size + 1] += shifts[:, :1]
            posv = get_lapack_funcs("posv", (shifted,))
            solved = [
                posv(A.T, b, lower=True, overwrite_a=True) for A, b in zip(shifted, B, strict=True)
            ]
            if not any(failed for *_, failed in solved):
                return np.stack([X for _, X, _ in solved])
        values, vectors = self._decomposition
        rotated = vectors.swapaxes(1, 2) @ B
        rotated /= values[:, :, None] + shifts[:, None, :]
        return vectors @ rotated

    @cached_property
    def _decomposition(self) -> tuple[np.ndarray, np.ndarray]:
        values, vectors = np.linalg.eigh(self.A)
        return values.clip(min=0), vectors
