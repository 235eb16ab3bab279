"""A standardised training set Z (W x m x d), and the products that linear solvers need of it."""

from contextlib import suppress
from typing import Any

import numpy as np

from decodekit.plugins._numerics import shrinkage
from decodekit.plugins._numerics.cholesky import cholesky_solve, shifted_solve, spectral_solve
from decodekit.plugins._numerics.lazy import cached_property

# Below this share of a feature's total variance, subtraction would leave mostly rounding error.
LEAST_TRAINING_SHARE = 1e-2
# An eigendecomposition costs about this many Cholesky solves, and then serves any penalty.
SOLVES_PER_DECOMPOSITION = 12
SAFE_SIZE = 1e10  # MEG power, at 1e-26, is not


def transposed(A: np.ndarray) -> np.ndarray:
    return A.swapaxes(-1, -2)


def standardise(X: np.ndarray, dtype: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Z-score W x m x d over m. Returns Z, the mean and 1 / SD, which is 0 for a constant."""
    if (unit := _unit(X)) is not None:
        Z, mean, inverse_sd = standardise(X / unit[:, None], dtype)
        return Z, mean * unit, inverse_sd / unit
    # Subtracting a trial first makes a constant feature exactly zero.
    Z = np.empty(X.shape, dtype)
    np.subtract(X, X[:, :1], out=Z, casting="same_kind")
    offset = _column_sums(Z) / X.shape[1]
    Z -= offset[:, None]
    variance = np.einsum("wmd,wmd->wd", Z, Z) / X.shape[1]
    inverse_sd = shrinkage.inverse_sd(variance)
    Z *= inverse_sd[:, None]
    return Z, X[:, 0] + offset.astype(float), inverse_sd


def _unit(X: np.ndarray) -> np.ndarray | None:
    """Each feature's size, if the square of any would not fit single precision."""
    sizes = abs(X[:, :: max(1, X.shape[1] // 8)]).max(axis=1)
    if not ((sizes > SAFE_SIZE) | ((sizes < 1 / SAFE_SIZE) & (sizes > 0))).any():
        return None
    sizes = abs(X).max(axis=1).astype(float)
    unit = np.where((sizes > SAFE_SIZE) | (sizes < 1 / SAFE_SIZE), sizes, 1)
    return np.where(unit > 0, unit, 1) if ((unit > 0) & (unit != 1)).any() else None


class Labelings:
    """P labelings of all n trials, as indicators: (P x K) x n."""

    def __init__(self, codes: np.ndarray, n_classes: int, dtype: Any) -> None:
        self.codes, self.shape = codes, (len(codes), n_classes)
        members = codes[:, None] == np.arange(n_classes, dtype=codes.dtype)[:, None]
        self.members = members.astype(dtype).reshape(-1, codes.shape[1])

    def sizes(self, train: np.ndarray) -> np.ndarray:
        """Training trials per class, P x K."""
        is_training = np.zeros(self.members.shape[1], self.members.dtype)
        is_training[train] = 1
        return (self.members @ is_training).reshape(self.shape)


class Design:
    """Z, in the primal (d x d) or dual (m x m) form, whichever is smaller."""

    _solves = 0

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

    def class_sums(self, labelings: Labelings) -> np.ndarray:
        """Of Z, W x (P x K) x d."""
        return labelings.members[:, self.train] @ self.Z

    def class_squares(self, labelings: Labelings, sums: np.ndarray) -> np.ndarray:
        """Of Z * Z, given the `class_sums`."""
        return labelings.members[:, self.train] @ self._squared

    @cached_property
    def kernel(self) -> np.ndarray:
        """Z Z'."""
        return self.Z @ transposed(self.Z)

    @cached_property
    def gram(self) -> np.ndarray:
        """Z' Z."""
        return transposed(self.Z) @ self.Z

    def solve(self, B: np.ndarray, penalty: float) -> np.ndarray:
        """(the smaller of `kernel` and `gram` + penalty I)^-1 B."""
        self._solves += 1
        if self._solves > SOLVES_PER_DECOMPOSITION:
            return spectral_solve(self._decomposition, np.array([penalty], self.dtype), B)
        return self._solve_once(B, penalty)

    def _solve_once(self, B: np.ndarray, penalty: float) -> np.ndarray:
        product = self.kernel if self.is_dual else self.gram
        return shifted_solve(product, np.array([penalty], self.dtype), B)

    @cached_property
    def _decomposition(self) -> tuple:
        return np.linalg.eigh(self.kernel if self.is_dual else self.gram)

    @cached_property
    def _squared(self) -> np.ndarray:
        return self.Z * self.Z


class Totals:
    """Sums over all trials, from which each fold subtracts the trials that it leaves out."""

    def __init__(self, X: np.ndarray, dtype: Any) -> None:
        # Scaling by all trials only conditions the arithmetic: each fold undoes it exactly.
        self.U, self.mean, self.inverse_sd = standardise(X, dtype)
        self.sd = shrinkage.inverse_sd(self.inverse_sd.astype(float) ** 2)
        self.sums = _column_sums(self.U)
        self.squares = np.einsum("wnd,wnd->wd", self.U, self.U)
        self._by_class: dict[tuple[Labelings, int], np.ndarray] = {}

    def by_class(self, labelings: Labelings, power: int) -> np.ndarray:
        """The class sums of U, or of its square."""
        if (labelings, power) not in self._by_class:
            values = self.U if power == 1 else self.squared
            self._by_class[labelings, power] = labelings.members @ values
        return self._by_class[labelings, power]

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
        is_left_out = np.ones(totals.U.shape[1], bool)
        is_left_out[train] = False
        self.left_out = np.flatnonzero(is_left_out)
        # With one more row, the scaled centre, one subtraction also centres the Gram matrix.
        self.minus = totals.U.take([*self.left_out.tolist(), 0], axis=1)
        self.centre = (totals.sums - _column_sums(self.minus[:, :-1])) / len(train)
        self.minus[:, -1] = len(train) ** 0.5 * self.centre
        scatter = totals.squares - np.einsum("wmd,wmd->wd", self.minus, self.minus)
        self.is_accurate = bool((scatter >= LEAST_TRAINING_SHARE * totals.squares).all())
        self.gain = shrinkage.inverse_sd(scatter / len(train))
        self.inverse_sd = self.gain * totals.inverse_sd
        self.mean = totals.mean + self.centre * totals.sd

    @cached_property
    def Z(self) -> np.ndarray:
        Z = self.totals.U.take(self.train, axis=1)
        Z -= self.centre[:, None]
        Z *= self.gain[:, None]
        return Z

    def times(self, B: np.ndarray) -> np.ndarray:
        B = B * self.gain[:, :, None]
        return (self.totals.U @ B).take(self.train, axis=1) - self.centre[:, None] @ B

    def squares_times(self, B: np.ndarray) -> np.ndarray:
        B = B * self.gain[:, :, None] ** 2
        pull = self.centre[:, :, None] * B
        squares = self.totals.squared @ B - 2 * (self.totals.U @ pull)
        return squares.take(self.train, axis=1) + self.centre[:, None] @ pull

    def class_sums(self, labelings: Labelings) -> np.ndarray:
        sums = (
            self.totals.by_class(labelings, 1)
            - labelings.members[:, self.left_out] @ self.minus[:, :-1]
        )
        sums -= labelings.sizes(self.train).reshape(-1, 1) * self.centre[:, None]
        sums *= self.gain[:, None]
        return sums

    def class_squares(self, labelings: Labelings, sums: np.ndarray) -> np.ndarray:
        left_out = labelings.members[:, self.left_out] @ self.minus[:, :-1] ** 2
        squares = (self.totals.by_class(labelings, 2) - left_out) * self.gain[:, None] ** 2
        shift = (self.centre * self.gain)[:, None]
        return squares - shift * (2 * sums + labelings.sizes(self.train).reshape(-1, 1) * shift)

    @cached_property
    def gram(self) -> np.ndarray:
        gram = transposed(self.minus) @ self.minus
        np.subtract(self.totals.gram, gram, out=gram)
        gram *= self.gain[:, :, None]
        gram *= self.gain[:, None, :]
        return gram

    def _solve_once(self, B: np.ndarray, penalty: float) -> np.ndarray:
        if not self.is_dual:
            # Scaling the penalty instead of the features spares forming the fold's Gram matrix.
            sd = 1 / np.where(self.gain > 0, self.gain, 1)[:, :, None]
            with suppress(np.linalg.LinAlgError):
                return sd * cholesky_solve(
                    self.totals.gram, self.minus, penalty * sd[..., 0] ** 2, sd * B
                )
        return super()._solve_once(B, penalty)


def _column_sums(X: np.ndarray) -> np.ndarray:
    return np.ones(X.shape[1], X.dtype) @ X
