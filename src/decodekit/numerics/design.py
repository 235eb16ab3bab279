"""A standardised training set Z (W x m x d), and the products that linear solvers need of it."""

from functools import cached_property
from typing import Any

import numpy as np

from decodekit.numerics.shifted import ShiftedSolver

# Below this share of a feature's total variance, subtraction would leave mostly rounding error.
LEAST_TRAINING_SHARE = 1e-2


def transposed(A: np.ndarray) -> np.ndarray:
    return A.swapaxes(-1, -2)


def standardise(X: np.ndarray, dtype: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Z-score W x m x d over m. Returns Z, the mean and 1 / SD, which is 0 for a constant."""
    # Subtracting a trial first makes a constant feature exactly zero.
    Z = np.empty(X.shape, dtype)
    np.subtract(X, X[:, :1], out=Z, casting="same_kind")
    offset = (np.full((1, X.shape[1]), 1 / X.shape[1], dtype) @ Z)[:, 0]
    Z -= offset[:, None]
    variance = np.einsum("wmd,wmd->wd", Z, Z) / X.shape[1]
    inverse_sd = _inverse_root(variance)
    Z *= inverse_sd[:, None]
    return Z, X[:, 0] + offset.astype(float), inverse_sd


class Design:
    """Z, in the primal (d x d) or dual (m x m) form, whichever is smaller."""

    def __init__(self, X: np.ndarray, train: np.ndarray, dtype: Any) -> None:
        self.train, self.dtype = train, dtype
        self.Z, self.mean, self.inverse_sd = standardise(X.take(train, axis=1), dtype)

    @property
    def is_dual(self) -> bool:
        return self.mean.shape[1] > len(self.train)

    def scale(self, X: np.ndarray) -> np.ndarray:
        """Other trials, standardised as the training trials were."""
        centred = X - self.mean[:, None].astype(np.result_type(X.dtype, self.dtype))
        return (centred * self.inverse_sd[:, None]).astype(self.dtype, copy=False)

    def times(self, B: np.ndarray) -> np.ndarray:
        """Z B."""
        return self.Z @ B

    def transposed_times(self, T: np.ndarray) -> np.ndarray:
        """Z' T."""
        return transposed(transposed(T) @ self.Z)

    def squares_times(self, B: np.ndarray) -> np.ndarray:
        """(Z * Z) B."""
        return self._squared @ B

    def moments(self, T: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Z' T and (Z * Z)' T."""
        return self.transposed_times(T), transposed(transposed(T) @ self._squared)

    @cached_property
    def _squared(self) -> np.ndarray:
        return self.Z * self.Z

    @cached_property
    def kernel(self) -> np.ndarray:
        """Z Z'."""
        return self.Z @ transposed(self.Z)

    @cached_property
    def gram(self) -> np.ndarray:
        """Z' Z."""
        return transposed(self.Z) @ self.Z

    @property
    def smaller_product(self) -> np.ndarray:
        return self.kernel if self.is_dual else self.gram

    @cached_property
    def solver(self) -> ShiftedSolver:
        """Solves with the smaller product plus a multiple of the identity."""
        return ShiftedSolver(self.smaller_product)

    def ridge(self, T: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """(Z'Z + penalty I)^-1 Z' T, for centred targets; `penalties` broadcast to W x columns."""
        if self.is_dual:
            return self.transposed_times(self.solver.solve(T, penalties))
        return self.solver.solve(self.transposed_times(T), penalties)


class Totals:
    """Sums over all trials, from which each fold subtracts the trials that it leaves out."""

    def __init__(self, X: np.ndarray, dtype: Any) -> None:
        # Scaling by all trials only conditions the arithmetic: each fold undoes it exactly.
        self.U, self.mean, self.inverse_sd = standardise(X, dtype)
        self.sums = self.U.sum(axis=1)
        self.squares = self.squared.sum(axis=1)

    @cached_property
    def squared(self) -> np.ndarray:
        return self.U * self.U

    @cached_property
    def gram(self) -> np.ndarray:
        return transposed(self.U) @ self.U


class Downdated(Design):
    """The same Z, as (U[train] - centre) * gain, never formed unless a solver asks for it."""

    def __init__(self, totals: Totals, train: np.ndarray) -> None:
        self.totals, self.train, self.dtype = totals, train, totals.U.dtype
        left_out = np.ones(totals.U.shape[1], bool)
        left_out[train] = False
        dropped = totals.U[:, left_out]
        self.centre = (totals.sums - dropped.sum(axis=1)) / len(train)
        # With this last row, one subtraction also centres the Gram matrix.
        self.dropped = np.concatenate([dropped, len(train) ** 0.5 * self.centre[:, None]], axis=1)
        scatter = totals.squares - np.einsum("wmd,wmd->wd", self.dropped, self.dropped)
        self.is_accurate = bool((scatter >= LEAST_TRAINING_SHARE * totals.squares).all())
        self.gain = _inverse_root(scatter / len(train))
        self.inverse_sd = self.gain * totals.inverse_sd
        self.mean = totals.mean + self.centre * _inverse_root(totals.inverse_sd.astype(float) ** 2)

    @cached_property
    def Z(self) -> np.ndarray:  # type: ignore[override]
        Z = self.totals.U.take(self.train, axis=1)
        Z -= self.centre[:, None]
        Z *= self.gain[:, None]
        return Z

    def times(self, B: np.ndarray) -> np.ndarray:
        B = B * self.gain[:, :, None]
        return (self.totals.U @ B).take(self.train, axis=1) - self.centre[:, None] @ B

    def transposed_times(self, T: np.ndarray) -> np.ndarray:
        return self._centred_sums(T)[0] * self.gain[:, :, None]

    def squares_times(self, B: np.ndarray) -> np.ndarray:
        B = B * self.gain[:, :, None] ** 2
        pull = self.centre[:, :, None] * B
        squares = self.totals.squared @ B - 2 * (self.totals.U @ pull)
        return squares.take(self.train, axis=1) + self.centre[:, None] @ pull

    def moments(self, T: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (sums, padded), centre = self._centred_sums(T), self.centre[:, :, None]
        squares = transposed(padded @ self.totals.squared)
        squares = squares - centre * (2 * sums + centre * T.sum(axis=-2, keepdims=True))
        return sums * self.gain[:, :, None], squares * self.gain[:, :, None] ** 2

    def _centred_sums(self, T: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(U[train] - centre)' T, and T' with zeros for the other trials."""
        padded = np.zeros((*T.shape[:-2], T.shape[-1], self.totals.U.shape[1]), self.dtype)
        padded[..., self.train] = transposed(T)
        sums = transposed(padded @ self.totals.U)
        return sums - self.centre[:, :, None] * T.sum(axis=-2, keepdims=True), padded

    @cached_property
    def gram(self) -> np.ndarray:
        gram = transposed(self.dropped) @ self.dropped
        np.subtract(self.totals.gram, gram, out=gram)
        gram *= self.gain[:, :, None]
        gram *= self.gain[:, None, :]
        return gram


def _inverse_root(variance: np.ndarray) -> np.ndarray:
    return 1 / np.sqrt(np.where(variance > 0, variance, np.inf))
