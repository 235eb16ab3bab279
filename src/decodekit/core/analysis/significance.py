"""Permutation p values, and intervals from cross-validation."""

from collections.abc import Sequence
from typing import Any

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
    # The threshold treats the true labels as one more permutation, which keeps the test exact.
    maps = np.concatenate([observed[..., None], null], axis=-1)
    excess = maps - maps.mean(axis=-1, keepdims=True)
    above = maps > np.quantile(maps, 1 - CLUSTER_FORMING_P, axis=-1, keepdims=True) + TIE

    masses = (cluster_masses(excess[..., i], above[..., i]) for i in range(maps.shape[-1]))
    own = next(masses)
    return p_values(own, np.array([permuted.max() for permuted in masses]))


def cluster_masses(values: np.ndarray, is_above: np.ndarray) -> np.ndarray:
    """For each window, the sum of `values` over its cluster of adjacent ones; 0 outside any.

    Windows lie along the last two axes. An axis before those is of problems, which are apart.
    """
    from scipy.ndimage import generate_binary_structure, label

    adjacent = generate_binary_structure(is_above.ndim, 1)
    if is_above.ndim > 2:
        adjacent[[0, 2]] = False
    clusters = label(is_above, adjacent)[0]
    return np.bincount(clusters.ravel(), (values * is_above).ravel())[clusters]


def permutation_test(observed: np.ndarray, null: np.ndarray, correction: str) -> np.ndarray:
    """2 x ...: p, and p corrected over all windows. An undefined score gets none."""
    is_undefined = ~np.isfinite(observed)
    if is_undefined.all():
        return np.full((2, *observed.shape), np.nan)
    # A permutation that has no score counts as a tie, which can only raise p.
    observed = np.where(is_undefined, observed[~is_undefined].min(), observed)
    null = np.where(np.isnan(null), observed[..., None], null)
    correct = {"max": corrected_by_maximum, "cluster": corrected_by_clusters}[correction]
    return np.where(is_undefined, np.nan, [p_values(observed, null), correct(observed, null)])


def directed_test(
    observed: np.ndarray, nulls: Sequence[np.ndarray], correction: str, signs: Sequence[int] = (1,)
) -> np.ndarray:
    """As `permutation_test`, for a score that must pass every null in one of these directions."""
    tails = [
        np.max([permutation_test(sign * observed, sign * null, correction) for null in nulls], 0)
        for sign in signs
    ]
    return of_tails(tails)


def of_tails(tails: Sequence[np.ndarray]) -> np.ndarray:
    """The p value of a test in all of these directions."""
    return np.minimum(len(tails) * np.min(tails, axis=0), 1)


def standard_error(sd: Any, n_folds: Any, n_scores: Any) -> np.ndarray:
    """Nadeau and Bengio's: folds share training trials, so their scores are not independent."""
    return sd * np.sqrt(1 / np.maximum(1, n_scores) + 1 / np.maximum(1, n_folds - 1))


def fold_interval(mean: Any, sd: Any, n_folds: Any, n_scores: Any) -> np.ndarray:
    """2 x ..., the 95% limits of a mean of `n_scores` scores from `n_folds`-fold splits."""
    half = stdtrit(n_scores - 1, (1 + CONFIDENCE) / 2) * standard_error(sd, n_folds, n_scores)
    return np.stack([mean - half, mean + half])


def widened_by_draws(limits: Any, mean: Any, by_draw: Any) -> np.ndarray:
    """95% `limits`, 2 x ..., that also allow for the luck of the few draws that were averaged."""
    count = len(by_draw)
    if count < 2:
        return np.asarray(limits)
    half = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * np.std(by_draw, axis=0, ddof=1) / count**0.5
    below, above = np.hypot(np.asarray(limits) - mean, half)
    return np.stack([mean - below, mean + above])


def binomial_interval(share: np.ndarray, n_trials: float) -> np.ndarray:
    """Wilson's, which stays open where every fold scores the same."""
    weight = ndtri((1 + CONFIDENCE) / 2) ** 2 / n_trials
    half = np.sqrt(weight * (share * (1 - share)).clip(min=0) + weight**2 / 4)
    return (share + weight / 2 + np.stack([-half, half])) / (1 + weight)
