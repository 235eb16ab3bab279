"""Distances between trials that forgive a uniform change of speed. Time is the last axis."""

import numpy as np
from scipy.ndimage import gaussian_filter1d


def smoothing_matrix(n_bins: int, sd: float) -> np.ndarray:
    """`X @ matrix` is X smoothed by a Gaussian of `sd` bins, renormalised at the edges."""
    radius = int(min(5 * sd + 0.5, n_bins))
    kernel = gaussian_filter1d(np.eye(n_bins), sd, mode="constant", radius=radius)
    return kernel / kernel.sum(axis=0)


def stretched(X: np.ndarray, factor: float) -> np.ndarray:
    """X resampled linearly to `factor` times its length, without the bins past its own end."""
    n_bins = X.shape[-1]
    positions = np.linspace(0, n_bins - 1, max(1, int(n_bins * factor)))[:n_bins]
    return X @ (1 - np.abs(np.arange(n_bins)[:, None] - positions)).clip(min=0)


def warp_distances(A: np.ndarray, B: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """len(A) x len(B): the least mean squared difference over all stretches of A's trial."""
    least = np.full((len(A), len(B)), np.inf)
    for factor in factors:
        a = stretched(A, factor)
        b = B[:, :, : a.shape[2]].reshape(len(B), -1)
        a = a.reshape(len(A), -1)
        squares = (a * a).sum(axis=1)[:, None] - 2 * a @ b.T + (b * b).sum(axis=1)
        np.minimum(least, squares / a.shape[1], out=least)
    return least
