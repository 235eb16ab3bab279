"""Shrinkage linear discriminants for a stack of problems.

The covariance is (1 - s) S + s diag(v): S is the pooled within-class covariance and v its diagonal,
except that a feature which is constant within a class counts there with its overall variance. That
keeps nearly silent features from looking precise.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from decodekit import LinearReadout, Stack
from decodekit.plugins._numerics.cholesky import shifted_solve
from decodekit.plugins._numerics.design import Design, Labelings, transposed
from decodekit.plugins._numerics.stack import Designs, log_priors, unscaled_readout

# Keep the shrunk covariance invertible in single precision, and S in play.
LEAST_SHRINKAGE, MOST_SHRINKAGE = 1e-3, 1 - 1e-3
CONSTANT = 1e-4  # a within-class variance below this share of the overall one is rounding error
BATCH_VALUES = 2**20  # of the matrices that are factorised together
Shrinkage = float | Literal["pooled"] | None


def fit_discriminants(
    stack: Stack, labelings: np.ndarray, n_classes: int, shrinkage: Shrinkage
) -> Iterator[LinearReadout]:
    """`shrinkage` is s, or derives it from Ledoit and Wolf's for the residuals over root v.

    `pooled` is theirs, and None is larger, as suits a classifier.
    """
    n_windows, n_trials, n_features = stack.X.shape
    step = max(1, BATCH_VALUES // (n_windows * n_features * min(n_features, n_trials)))
    batches = [
        Labelings(labelings[first : first + step], n_classes, stack.dtype)
        for first in range(0, len(labelings), step)
    ]
    for fold in range(len(stack.trains)):
        design = Designs.of(stack)[fold]
        weights, offsets = zip(*(_fit(design, batch, shrinkage) for batch in batches), strict=True)
        yield unscaled_readout(
            design, np.concatenate(weights, axis=1).swapaxes(1, 2), np.concatenate(offsets, axis=1)
        )


def _fit(
    design: Design, labelings: Labelings, shrinkage: Shrinkage
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (W x P x d x K) and offsets (W x P x K) for the standardised features."""
    n_trials, sizes = len(design.train), labelings.sizes(design.train)
    sums = design.class_sums(labelings)
    means, squares = (
        total.reshape(len(sums), *sizes.shape, -1) / sizes.clip(min=1)[:, :, None]
        for total in (sums, design.class_squares(labelings, sums))
    )
    variances = squares - means**2
    variances[variances <= CONSTANT * (squares + 1)] = 1
    gain = ((sizes / n_trials)[:, None] @ variances) ** -0.5  # W x P x 1 x d
    # From here on, features are in units of root v.
    scaled_means = means * gain

    if design.is_dual:
        residuals = design.Z[:, None] * gain
        members = labelings.members[:, design.train].reshape(*sizes.shape, -1)
        residuals -= transposed(members) @ scaled_means
        scatter = residuals @ transposed(residuals)
        lengths = np.diagonal(scatter, axis1=2, axis2=3)
    else:
        scatter = transposed(means * -sizes[:, :, None]) @ means
        scatter += design.gram[:, None]
        scatter *= gain
        scatter *= transposed(gain)
        lengths = _residual_lengths(design, labelings.codes[:, design.train], means, gain)
    if shrinkage in (None, "pooled"):
        pooled = _ledoit_wolf(scatter, lengths, (design.inverse_sd > 0).sum(axis=1)[:, None])
        # What one class's trials would give, as in scikit-learn. The pooled weight is best for the
        # covariance itself, but too small for its inverse: up to 5 points less accurate.
        odds_factor = 1 if shrinkage else (sizes > 0).sum(axis=1)
        weight = odds_factor * pooled.clip(0, 1) / (1 + (odds_factor - 1) * pooled.clip(0, 1))
    else:
        weight = np.full(scatter.shape[:2], shrinkage)
    weight = weight.clip(LEAST_SHRINKAGE, MOST_SHRINKAGE).astype(design.dtype)[:, :, None, None]

    def solve(B: np.ndarray) -> np.ndarray:
        shifts, stacked = (n_trials * weight / (1 - weight)).ravel(), (weight.size, -1)
        A = scatter.reshape(*stacked, scatter.shape[3])
        return shifted_solve(A, shifts, B.reshape(*stacked, B.shape[3])).reshape(B.shape)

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
