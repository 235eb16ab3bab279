"""Permutation p values, and intervals from cross-validation."""

import numpy as np
from scipy.special import ndtri, stdtrit

ALPHA = 0.05
CONFIDENCE = 1 - ALPHA
CLUSTER_FORMING_P = 0.05
TIE = 1e-9  # scores that differ by rounding alone count as equal


def p_values(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """(b + 1) / (n + 1), where larger is better and the null's permutations are its last axis."""
    return ((null >= observed[..., None] - TIE).sum(axis=-1) + 1) / (null.shape[-1] + 1)


def corrected_by_maximum(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Each window against each permutation's best window."""
    return p_values(observed, null.reshape(-1, null.shape[-1]).max(axis=0))


def corrected_by_clusters(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Each cluster of adjacent windows, by its mass, against each permutation's heaviest."""
    from scipy.ndimage import label

    # The threshold treats the true labels as one more permutation, which keeps the test exact.
    maps = np.concatenate([observed[..., None], null], axis=-1)
    excess = maps - maps.mean(axis=-1, keepdims=True)
    above = maps > np.quantile(maps, 1 - CLUSTER_FORMING_P, axis=-1, keepdims=True) + TIE

    def masses(i: int) -> np.ndarray:
        clusters = label(above[..., i])[0]
        return np.bincount(clusters.ravel(), (excess[..., i] * above[..., i]).ravel())[clusters]

    heaviest = np.array([masses(i).max() for i in range(1, maps.shape[-1])])
    return p_values(masses(0), heaviest)


def standard_error(sd: np.ndarray, n_folds: int, n_scores: int) -> np.ndarray:
    """Nadeau and Bengio's: folds share training trials, so their scores are not independent."""
    return sd * np.sqrt(1 / n_scores + 1 / max(1, n_folds - 1))


def interval(mean: np.ndarray, sd: np.ndarray, n_folds: int, n_scores: int) -> np.ndarray:
    """2 x ..., the lower and upper confidence limit."""
    half = stdtrit(n_scores - 1, (1 + CONFIDENCE) / 2) * standard_error(sd, n_folds, n_scores)
    return np.stack([mean - half, mean + half])


def binomial_interval(share: np.ndarray, n_trials: int) -> np.ndarray:
    """Wilson's, which stays open where every fold scores the same."""
    weight = ndtri((1 + CONFIDENCE) / 2) ** 2 / n_trials
    half = np.sqrt(weight * (share * (1 - share)).clip(min=0) + weight**2 / 4)
    return (share + weight / 2 + np.stack([-half, half])) / (1 + weight)
