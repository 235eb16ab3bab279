"""Ridge regression of numbers, for a stack of problems. Axes are as in `dk.Stack`."""

import numpy as np

from decodekit import LinearReadout
from decodekit.plugins._numerics.design import Design, transposed
from decodekit.plugins._numerics.stack import unscaled_readout

PENALTIES = np.logspace(3, -4, 29)  # for each feature
ROUNDING = 1e-6  # smaller eigenvalues, as a share of the largest, are zero


def ridge_readout(design: Design, points: np.ndarray, alpha: float | None) -> LinearReadout:
    """Of the training trials' points, P x m x K. Without `alpha`, each problem takes its best."""
    means = points.mean(axis=1)
    targets = (points - means[:, None]).swapaxes(0, 1)
    sizes = abs(targets).max(axis=(0, 2), initial=np.finfo(float).tiny)[:, None]
    columns = (targets / sizes).reshape(len(targets), -1).astype(design.dtype)
    given = columns if design.is_dual else design.transposed_times(columns)
    if alpha is None:
        solution = _with_best_penalties(design, given, columns, len(points))
    else:
        solution = design.solve(given, alpha)
    weights = design.transposed_times(solution) if design.is_dual else solution
    return unscaled_readout(
        design, weights.reshape(*weights.shape[:2], *means.shape) * sizes, means
    )


def _with_best_penalties(
    design: Design, given: np.ndarray, columns: np.ndarray, n_labelings: int
) -> np.ndarray:
    """By generalised cross-validation, which costs little once the design is decomposed."""
    values, vectors = np.linalg.eigh(design.kernel if design.is_dual else design.gram)
    is_live = values > ROUNDING * values[:, -1:]
    values = np.where(is_live, values, 0).astype(float)
    along = (transposed(vectors) @ given) * is_live[:, :, None]
    along = along.reshape(*values.shape, n_labelings, -1)

    # The targets' squares along each direction of the design, W x directions x P, and outside all.
    inside = np.square(along, dtype=float).sum(axis=3)
    if not design.is_dual:
        inside /= np.where(is_live, values, 1)[:, :, None]
    whole = np.square(columns, dtype=float).sum(axis=0).reshape(n_labelings, -1).sum(axis=1)
    outside = np.maximum(whole - inside.sum(axis=1), ROUNDING * whole)

    penalties = PENALTIES * design.mean.shape[1]
    left = penalties[:, None] / (values[:, None] + penalties[:, None])
    # One more degree of freedom is counted as spent, or interpolating might win by luck.
    freedom = (len(columns) - 2 - (1 - left).sum(axis=2)).clip(min=1e-9)
    errors = (outside[:, None] + left**2 @ inside) / freedom[:, :, None] ** 2
    best = penalties[errors.argmin(axis=1)]
    along /= (values[:, :, None] + best[:, None])[..., None].astype(along.dtype)
    return vectors @ along.reshape(*values.shape, -1)
