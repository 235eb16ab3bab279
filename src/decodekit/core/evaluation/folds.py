"""Ways of dealing trials into folds. Each returns the fold of every trial."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from decodekit.numerics.classes import codes_of

# Labels are in runs when they change this many standard errors less often than shuffled ones.
RUNS_Z = 3.0


def stratified(codes: np.ndarray, n_folds: int, seed: int | None) -> np.ndarray:
    """Equal shares of each class; without a seed, consecutive ones."""
    return _assigned(StratifiedKFold(n_folds, shuffle=seed is not None, random_state=seed), codes)


def grouped(codes: np.ndarray, groups: np.ndarray, n_folds: int, seed: int | None) -> np.ndarray:
    """Whole groups, with the classes spread as evenly as that allows."""
    groups = codes_of(groups)
    n_groups = groups.max() + 1
    if n_folds >= n_groups:
        return groups
    labels = group_labels(codes, groups)
    if labels is None:
        splitter = StratifiedGroupKFold(n_folds, shuffle=seed is not None, random_state=seed)
        return codes_of(_assigned(splitter, codes, groups))
    order = np.arange(n_groups) if seed is None else np.random.default_rng(seed).random(n_groups)
    return (np.argsort(np.lexsort((order, labels))) % n_folds)[groups]


def stretches(runs: np.ndarray, n_folds: int) -> np.ndarray:
    """Consecutive stretches of about equal length, cut only where one run ends."""
    sizes = np.bincount(runs)
    middles = np.cumsum(sizes) - sizes / 2
    return codes_of((middles * n_folds // len(runs))[runs])


def group_labels(codes: np.ndarray, groups: np.ndarray) -> np.ndarray | None:
    """Each group's class, if no group holds two."""
    labels = np.zeros(groups.max() + 1, codes.dtype)
    labels[groups] = codes
    return labels if (labels[groups] == codes).all() else None


def runs_of(codes: np.ndarray) -> np.ndarray:
    """The number of each trial's run of equal labels."""
    return np.concatenate([[0], np.cumsum(codes[1:] != codes[:-1])])


def comes_in_runs(codes: np.ndarray) -> bool:
    """Whether labels, in time order, change clearly less often than chance."""
    n, sizes = len(codes), np.bincount(codes)
    change = 1 - (sizes * (sizes - 1)).sum() / (n * (n - 1))
    spread = np.sqrt((n - 1) * change * (1 - change))
    return bool(runs_of(codes)[-1] < (n - 1) * change - RUNS_Z * spread)


def _assigned(
    splitter: StratifiedKFold | StratifiedGroupKFold,
    codes: np.ndarray,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    fold_of = np.empty(len(codes), int)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # the caller checks folds
        for fold, (_, test) in enumerate(splitter.split(codes, codes, groups)):
            fold_of[test] = fold
    return fold_of
