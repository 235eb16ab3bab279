"""Solves a batch of B two-class support vector machines, each on up to m points.

The dual problem, in signed multipliers b, is to minimise b'Kb / 2 - y'b, with sum(b) = 0 and each
b between 0 and yC. ADMM alternates between the quadratic, whose solution is one fixed matrix
product, and the box. Tens of products do the work of thousands of libsvm's two-point steps.
"""

import warnings

import numpy as np

from decodekit.plugins._numerics.design import transposed

TOLERANCE = 1e-3  # in units of the margin, as in libsvm
RELAXATION = 1.8
STEPS_PER_CHECK = 6
# Problems that outlast a round start the next with a stiffness estimated from their progress.
CHECKS_PER_ROUND = (16, 16, 32, 32, 64, 64, 128, 256, 512, 1024, 2048)
# Up to this size, the first round is well enough conditioned for single precision.
MOST_POINTS_IN_SINGLE = 600


class HingeProblems:
    """`data` holds kernel matrices (B x m x m) if `is_kernel`, or else points (B x m x d).

    `signs` (B x m) is +1 or -1, and 0 for padding. Each problem needs both signs.
    `data` is overwritten.
    """

    def __init__(self, data: np.ndarray, signs: np.ndarray, *, is_kernel: bool) -> None:
        if not is_kernel and data.shape[1] <= 2 * data.shape[2]:
            data, is_kernel = data @ transposed(data), True
        self.signs, self.is_kernel = signs, is_kernel
        # Any softer, and rounding errors in the kernel would decide the solution.
        rounding = np.finfo(data.dtype if is_kernel else float).eps
        self.softest = 4 * rounding * self._trace(data)
        fits_single = is_kernel and data.shape[1] <= MOST_POINTS_IN_SINGLE
        self.data = data.astype(data.dtype if fits_single else float, copy=False)
        used = np.abs(signs).astype(self.data.dtype)
        share = used / used.sum(axis=1, keepdims=True)
        # Centring each problem on its own points separates the constraint sum(b) = 0 from the rest.
        self.centre = (share[:, None] @ self.data)[:, 0]
        self.data -= self.centre[:, None]
        if is_kernel:
            self.data -= self.data @ share[:, :, None]
        self.data[used == 0] = 0
        if is_kernel:
            transposed(self.data)[used == 0] = 0
        trace = self._trace(self.data)
        self.spread = np.where(trace > 0, trace / used.sum(axis=1), 1).astype(float)

    def solve(self, C: float, tolerance: float = TOLERANCE) -> tuple[np.ndarray, np.ndarray]:
        """The signed multipliers (B x m) and the offsets (B)."""
        duals, state = np.zeros(self.signs.shape), np.zeros(self.signs.shape, self.data.dtype)
        stiffness = np.sqrt(self.spread / C) + self.spread / 8
        stiffness = np.maximum(stiffness, self.softest.clip(min=1 / (4 * C)))
        active = np.arange(len(duals))
        for n_checks in CHECKS_PER_ROUND:
            search = _Search(self, active, C, stiffness, state)
            if search.run(n_checks, tolerance, duals):
                break
            active = search.active
            stiffness, state = search.rebalanced(self.softest[active])
        else:
            warnings.warn(f"an SVM did not converge with C = {C:g}: lower it", stacklevel=2)
        return duals, self._offsets(duals.astype(self.data.dtype))

    def _trace(self, data: np.ndarray) -> np.ndarray:
        return np.einsum("bmm->b", data) if self.is_kernel else np.vecdot(data, data).sum(axis=1)

    def _offsets(self, duals: np.ndarray) -> np.ndarray:
        """The middle of the interval on which the hinge loss is least, given the weights."""
        weights = duals if self.is_kernel else (duals[:, None] @ self.data)[:, 0]
        kinks = np.sort(np.where(self.signs, self.signs - _apply(self.data, weights), np.inf))
        rows, n_positive = np.arange(len(kinks)), (self.signs > 0).sum(axis=1)
        middle = (kinks[rows, n_positive - 1] + kinks[rows, n_positive]) / 2
        return middle - (weights * self.centre).sum(axis=1)


class _Search:
    """One round of ADMM on the `active` problems, in its one-variable (Douglas-Rachford) form."""

    def __init__(
        self,
        problems: HingeProblems,
        active: np.ndarray,
        C: float,
        stiffness: np.ndarray,
        state: np.ndarray,
    ) -> None:
        stiffness = stiffness.astype(state.dtype)
        self.active, self.stiffness, self.state = active, stiffness[:, None], state
        self.is_kernel = problems.is_kernel
        signs = problems.signs[active].astype(state.dtype)
        self.share = np.abs(signs) / np.abs(signs).sum(axis=1, keepdims=True)
        self.low, self.high = C * signs.clip(max=0), C * signs.clip(min=0)
        self.target = signs / self.stiffness
        data = problems.data if len(active) == len(problems.data) else problems.data[active]
        system = (data if self.is_kernel else transposed(data) @ data) / stiffness[:, None, None]
        np.einsum("bmm->bm", system)[:] += 1
        root = inverse_cholesky(system)
        if self.is_kernel:
            self.matrix = transposed(root) @ root
        else:  # Woodbury's identity
            self.matrix = (root / np.sqrt(stiffness)[:, None, None]) @ transposed(data)

    def run(self, n_checks: int, tolerance: float, duals: np.ndarray) -> bool:
        """Iterate, keeping `duals` up to date. True if all problems are solved."""
        unsolved = np.ones(len(self.active), bool)
        for _ in range(n_checks):
            for _ in range(STEPS_PER_CHECK):
                boxed = self._boxed()
                free = self._minimiser(2 * boxed - self.state + self.target)
                gap = free - boxed
                self.state += RELAXATION * gap
            # A solved problem is frozen, so that its answer does not depend on the batch.
            duals[self.active[unsolved]] = free[unsolved]
            scale = np.minimum(1 / self.stiffness[:, 0], np.abs(boxed).max(axis=1))
            unsolved &= np.abs(gap).max(axis=1) > tolerance * scale
            if not unsolved.any():
                return True
            if unsolved.mean() <= 0.5:
                self._keep(unsolved)
                unsolved = unsolved[unsolved]
        self._keep(unsolved)
        return False

    def rebalanced(self, softest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A stiffness that better balances the multipliers and the slacks, and its state."""
        boxed = self._boxed().astype(float)  # hard problems go on in double precision
        slack = self.state - boxed
        with np.errstate(divide="ignore"):
            ratio = np.linalg.norm(slack, axis=1) / np.linalg.norm(boxed, axis=1)
        stiffness = np.maximum(self.stiffness[:, 0] * ratio.clip(1 / 8, 8), softest)
        return stiffness, boxed + slack * self.stiffness / stiffness[:, None]

    def _boxed(self) -> np.ndarray:
        return np.minimum(np.maximum(self.state, self.low), self.high)

    def _minimiser(self, pull: np.ndarray) -> np.ndarray:
        pull -= self.share * pull.sum(axis=1, keepdims=True)
        product = _apply(self.matrix, pull)
        return product if self.is_kernel else pull - (product[:, None] @ self.matrix)[:, 0]

    def _keep(self, rows: np.ndarray) -> None:
        for name in ("active", "stiffness", "state", "share", "low", "high", "target", "matrix"):
            setattr(self, name, getattr(self, name)[rows])


def inverse_cholesky(A: np.ndarray) -> np.ndarray:
    """L^-1 for a stack of A = L L'. By halves, as products are far faster than `np.linalg.inv`."""
    root = np.zeros(A.shape, A.dtype)
    _invert_into(A, root)
    return root


def _invert_into(A: np.ndarray, root: np.ndarray) -> None:
    half = A.shape[1] // 2
    if half <= 6:
        root[:] = np.linalg.inv(np.linalg.cholesky(A))
        return
    upper, lower = root[:, :half, :half], root[:, half:, half:]
    _invert_into(A[:, :half, :half], upper)
    corner = upper @ A[:, :half, half:]
    _invert_into(A[:, half:, half:] - transposed(corner) @ corner, lower)
    np.matmul(lower, -(transposed(corner) @ upper), out=root[:, half:, :half])


def _apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[:, :, None])[:, :, 0]
