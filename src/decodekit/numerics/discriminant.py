"""Shrinkage linear discriminants for a stack of problems.

The covariance is (1 - s) S + s diag(v): S is the pooled within-class covariance, and v its diagonal,
except that a feature which is constant within a class counts there with its overall variance. That
keeps nearly silent features from looking precise.
"""

import numpy as np

from decodekit.numerics.design import Design, transposed
from decodekit.numerics.shifted import ShiftedSolver
from decodekit.numerics.stack import LinearReadout, log_priors, one_hot

# Keep the shrunk covariance invertible in single precision, and S in play.
LEAST_SHRINKAGE, MOST_SHRINKAGE = 1e-3, 1 - 1e-3
CONSTANT = 1e-4  # a variance below this share of the mean square is rounding error
BATCH_VALUES = 2**19  # of the matrices that are factorised together


def fit_discriminant(
    design: Design, labelings: np.ndarray, n_classes: int, shrinkage: float | None
) -> LinearReadout:
    """`shrinkage` is s; None is Ledoit and Wolf's estimate from the residuals over root v."""
    n_windows, n_features = design.mean.shape
    size = n_features * min(n_features, len(design.train))
    step = max(1, BATCH_VALUES // (n_windows * size))
    batches = [labelings[first : first + step] for first in range(0, len(labelings), step)]
    weights, offsets = zip(
        *(_fit(design, batch, n_classes, shrinkage) for batch in batches), strict=True
    )
    return LinearReadout.unscaled(
        design, np.concatenate(weights, axis=1).swapaxes(1, 2), np.concatenate(offsets, axis=1)
    )


def _fit(
    design: Design, labelings: np.ndarray, n_classes: int, shrinkage: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (W x P x d x K) and offsets (W x P x K) for the standardised features."""
    n_labelings, n_trials = labelings.shape
    members = one_hot(labelings, n_classes, design.dtype)
    sizes = members.sum(axis=0)
    averaging = (members / sizes.clip(min=1)).reshape(n_trials, -1)
    means, squares = (
        transposed(moment).reshape(len(moment), n_labelings, n_classes, -1)
        for moment in design.moments(averaging)
    )
    variances = squares - means**2
    variances[variances <= CONSTANT * (squares + CONSTANT**0.5)] = 1
    gain = ((sizes / n_trials)[:, None] @ variances) ** -0.5  # W x P x 1 x d
    # From here on, features are in units of root v.
    scaled_means = means * gain

    if design.is_dual:
        residuals = design.Z[:, None] * gain
        residuals -= members.swapaxes(0, 1) @ scaled_means
        scatter = residuals @ transposed(residuals)
        lengths = np.diagonal(scatter, axis1=2, axis2=3)
    else:
        scatter = transposed(means * -sizes[:, :, None]) @ means
        scatter += design.gram[:, None]
        scatter *= gain
        scatter *= transposed(gain)
        lengths = _residual_lengths(design, labelings, means, gain)
    if shrinkage is None:
        weight = _ledoit_wolf(scatter, lengths, (design.inverse_sd > 0).sum(axis=1)[:, None])
    else:
        weight = np.full(scatter.shape[:2], shrinkage)
    weight = weight.clip(LEAST_SHRINKAGE, MOST_SHRINKAGE).astype(design.dtype)[:, :, None, None]

    def solve(B: np.ndarray) -> np.ndarray:
        solver = ShiftedSolver(scatter.reshape(-1, *scatter.shape[2:]))
        shifts = (n_trials * weight / (1 - weight)).reshape(-1, 1)
        return solver.solve(B.reshape(-1, *B.shape[2:]), shifts).reshape(B.shape)

    targets = transposed(scaled_means)
    if design.is_dual:  # Woodbury's identity
        weights = (targets - transposed(residuals) @ solve(residuals @ targets)) / weight
    else:
        weights = solve(targets) * (n_trials / (1 - weight))
    offsets = log_priors(sizes) - np.einsum("wpdk,wpdk->wpk", weights, targets) / 2
    return weights * transposed(gain), offsets


def _residual_lengths(
    design: Design, labelings: np.ndarray, means: np.ndarray, gain: np.ndarray
) -> np.ndarray:
    """Each trial's squared distance from its class mean, W x P x m, without forming residuals."""
    n_windows, n_labelings, n_classes, n_features = means.shape
    pulls = means * gain**2
    own = labelings + n_classes * np.arange(n_labelings)[:, None]
    towards = design.times(transposed(pulls.reshape(n_windows, -1, n_features)))
    mean_lengths = np.einsum("wpkd,wpkd->wpk", pulls, means).reshape(n_windows, -1)
    lengths = transposed(design.squares_times(transposed(gain[:, :, 0] ** 2)))
    return lengths - 2 * towards[:, np.arange(own.shape[1]), own] + mean_lengths[:, own]


def _ledoit_wolf(scatter: np.ndarray, lengths: np.ndarray, n_features: np.ndarray) -> np.ndarray:
    """The shrinkage weight, from the residuals' Gram or kernel matrix and squared lengths."""
    squares = np.vecdot(scatter, scatter).sum(axis=2, dtype=float)
    lengths = lengths.astype(float)
    sampling_error = np.vecdot(lengths, lengths) - squares / lengths.shape[2]
    from_target = squares - lengths.sum(axis=2) ** 2 / n_features.clip(min=1)
    is_defined = from_target > 1e-6 * squares
    return np.divide(sampling_error, from_target, out=np.ones_like(squares), where=is_defined)
