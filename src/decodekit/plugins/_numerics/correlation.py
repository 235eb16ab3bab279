"""Pairwise correlations of channels, from trials x channels x samples grouped by class."""

import numpy as np
from scipy.special import gammaln


def noise_and_signal(X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlations of the deviations from the class means, and those of the class means.

    Pairs with a constant channel are NaN, as are signal correlations of fewer than three means.
    """
    scatter, means = np.zeros((X.shape[1], X.shape[1])), []
    for code in np.unique(codes):
        trials = X[codes == code]
        # Subtracting a trial first makes a constant channel exactly zero.
        shifted = np.subtract(trials, trials[0], dtype=float)
        centre = shifted.mean(axis=0)
        scatter += np.tensordot(shifted - centre, shifted - centre, axes=([0, 2], [0, 2]))
        means.append(trials[0] + centre)
    tuning = np.hstack(means)
    size = np.abs(tuning).max(axis=1, keepdims=True)
    tuning -= tuning.mean(axis=1, keepdims=True)
    tuning *= (np.ptp(tuning, axis=1, keepdims=True) > 1e-12 * size) * (tuning.shape[1] > 2)
    return _normalised(scatter), _normalised(tuning @ tuning.T)


def expected_size(degrees_of_freedom: int) -> float:
    """The mean absolute sample correlation of independent Gaussian channels."""
    half = degrees_of_freedom / 2
    return float(np.exp(gammaln(half) - gammaln(half + 0.5)) / np.sqrt(np.pi))


def angles_between(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Degrees between matching rows; NaN where either is zero."""
    lengths = np.linalg.norm(A, axis=1) * np.linalg.norm(B, axis=1)
    cosines = (A * B).sum(axis=1) / np.where(lengths > 0, lengths, np.nan)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


def _normalised(scatter: np.ndarray) -> np.ndarray:
    scale = np.sqrt(np.where(scatter.diagonal() > 0, scatter.diagonal(), np.nan))
    return (scatter / np.outer(scale, scale)).clip(-1, 1)
