"""Shrinkage linear discriminants for a stack of problems.

The within-class scatter is the total scatter Z'Z minus U U', where U (d x K) holds the class sums
over the root of their sizes. Only U depends on the labels, so by Woodbury's identity one
factorisation of the total scatter serves every labeling.
"""

import numpy as np

from decodekit.numerics.design import Design, transposed
from decodekit.numerics.stack import LinearReadout, log_priors, one_hot

# Keeps the shrunk covariance invertible in single precision, and the total scatter in play.
LEAST_SHRINKAGE, MOST_SHRINKAGE = 1e-4, 1 - 1e-4


def fit_discriminant(
    design: Design, labelings: np.ndarray, n_classes: int, shrinkage: float | None
) -> LinearReadout:
    """`shrinkage` pulls the pooled covariance to a multiple of I; None is Ledoit-Wolf."""
    n_labelings, n_trials = labelings.shape
    members = one_hot(labelings, n_classes, design.dtype)
    sizes = members.sum(axis=0)
    roots = np.sqrt(sizes.clip(min=1))
    # Centred, as Z is: the constant is the dual form's null direction, and would amplify rounding.
    E = ((members - sizes / n_trials) / roots).reshape(n_trials, -1)

    def blocks(A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """The K x K product A' B of each window and labeling."""
        A, B = (M.reshape(*M.shape[:-1], n_labelings, n_classes).swapaxes(-2, -3) for M in (A, B))
        return (transposed(A) @ B).astype(float)

    if design.is_dual:
        left, projections = E, design.kernel @ E
    else:
        left = design.transposed_times(E)
        projections = design.times(left)
    between = blocks(E, projections)  # U' U

    n_features = (design.inverse_sd > 0).sum(axis=1).clip(min=1)[:, None]
    total = n_trials * n_features
    within = np.maximum(total - np.trace(between, axis1=2, axis2=3), LEAST_SHRINKAGE * total)
    if shrinkage is None:
        projections = projections.reshape(-1, n_trials, n_labelings, n_classes)
        weight = _ledoit_wolf(design, labelings, roots, projections, between, within, n_features)
    else:
        weight = np.full(within.shape, shrinkage)
    weight = weight.clip(LEAST_SHRINKAGE, MOST_SHRINKAGE)

    shifts = weight / (1 - weight) * within / n_features
    solved = design.solver.solve(left, shifts.repeat(n_classes, axis=1))
    if design.is_dual:
        explained = blocks(projections.reshape(solved.shape), solved)
        solved = design.transposed_times(solved)
    else:
        explained = blocks(left, solved)
    woodbury = np.linalg.inv(np.eye(n_classes) - explained)
    mixing = woodbury * (n_trials / (1 - weight))[:, :, None, None] / roots[:, None, :]
    solved = solved.reshape(*solved.shape[:2], n_labelings, n_classes).swapaxes(1, 2)
    weights = (solved @ mixing.astype(design.dtype)).swapaxes(1, 2)
    lengths = np.einsum("wpkj,wpjk->wpk", explained, mixing) / roots
    return LinearReadout.unscaled(design, weights, log_priors(sizes) - lengths / 2)


def _ledoit_wolf(
    design: Design,
    labelings: np.ndarray,
    roots: np.ndarray,
    projections: np.ndarray,
    between: np.ndarray,
    within: np.ndarray,
    n_features: np.ndarray,
) -> np.ndarray:
    """Ledoit and Wolf's weight for the within-class residuals, W x P, without forming them."""
    n_trials = labelings.shape[1]
    trial, labeling, own = np.arange(n_trials)[:, None], np.arange(len(labelings)), labelings.T
    mean_squares = np.diagonal(between, axis1=2, axis2=3) / roots**2
    residual_squares = (
        design.row_squares[:, :, None]
        - 2 * projections[:, trial, labeling, own] / roots[labeling, own]
        + mean_squares[:, labeling, own]
    )
    product = design.smaller_product
    scatter_squares = (
        np.einsum("wij,wij->wi", product, product).sum(axis=1, dtype=float)[:, None]
        - 2 * np.einsum("wmpk,wmpk->wpk", projections, projections).sum(axis=2, dtype=float)
        + (between**2).sum(axis=(2, 3))
    )
    sampling_error = (residual_squares**2).sum(axis=1) - scatter_squares / n_trials
    distance_from_target = scatter_squares - within**2 / n_features
    is_informative = distance_from_target > 1e-6 * scatter_squares.clip(min=0)
    return np.divide(
        sampling_error, distance_from_target, out=np.ones_like(within), where=is_informative
    )
