"""Whether a mean over recordings is above zero, by flipping the recordings' signs."""

from itertools import product

import numpy as np
from scipy.special import stdtrit

from decodekit.core.analysis.significance import CLUSTER_FORMING_P, TIE, cluster_masses

MOST_FLIPS = 1024
GREATEST_T = 1e6  # stands for that of recordings that agree exactly


def sign_flip_test(values: np.ndarray, seed: int) -> np.ndarray:
    """Of recordings x windows, as in `cluster_masses`: 2 x windows, p and p corrected over them.

    The correction is by the summed t of adjacent windows, and gives 1 outside every cluster.
    """
    n, flips = len(values), _flips(len(values), seed)
    threshold, squares = stdtrit(n - 1, 1 - CLUSTER_FORMING_P), (values**2).mean(axis=0)

    def masses(mean: np.ndarray) -> np.ndarray:
        error = np.sqrt((squares - mean**2).clip(min=0) / (n - 1))
        t = mean / np.maximum(error, abs(mean) / GREATEST_T + TIE)
        return cluster_masses(t, t > threshold)

    observed, has_clusters = values.mean(axis=0), values[0].size > 1
    n_as_high, heaviest = np.zeros(observed.shape), []
    for signs in flips:
        mean = (signs @ values.reshape(n, -1)).reshape(observed.shape) / n
        n_as_high += mean >= observed - TIE
        if has_clusters:
            heaviest.append(masses(mean).max())
    if not has_clusters:
        return np.stack([n_as_high, n_as_high]) / len(flips)
    n_lighter = np.searchsorted(np.sort(heaviest), masses(observed) * (1 - 1e-6))
    return np.stack([n_as_high, len(flips) - n_lighter]) / len(flips)


def _flips(n: int, seed: int) -> np.ndarray:
    """All, or a sample. The first flips nothing."""
    if 2**n <= MOST_FLIPS:
        return np.array(list(product([1.0, -1.0], repeat=n)))
    drawn = np.random.default_rng(seed).choice([1.0, -1.0], (MOST_FLIPS - 1, n))
    return np.concatenate([np.ones((1, n)), drawn])
