"""Ways of dealing trials into folds. Without a seed, the dealing is consecutive."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from decodekit.core.splitting.grouping import group_strata
from decodekit.numerics.classes import codes_of


def stratified(strata: np.ndarray, n_folds: int, seed: int | None) -> np.ndarray:
    """The fold of each trial, with equal shares of each class."""
    if n_folds <= np.bincount(strata).max():
        return _assigned(
            StratifiedKFold(n_folds, shuffle=seed is not None, random_state=seed), strata
        )
    order = (
        np.arange(len(strata)) if seed is None else np.random.default_rng(seed).random(len(strata))
    )
    return np.argsort(np.lexsort((order, strata))) % n_folds


def grouped(strata: np.ndarray, groups: np.ndarray, n_folds: int, seed: int | None) -> np.ndarray:
    """The fold of each trial: whole groups, with the classes spread as evenly as that allows."""
    groups = codes_of(groups)
    if n_folds > groups.max():
        return groups
    if (labels := group_strata(strata, groups)) is not None:
        return stratified(labels, n_folds, seed)[groups]
    n_folds = max(2, min(n_folds, np.bincount(strata).max()))
    splitter = StratifiedGroupKFold(n_folds, shuffle=seed is not None, random_state=seed)
    return codes_of(_assigned(splitter, strata, groups))


def _assigned(
    splitter: StratifiedKFold | StratifiedGroupKFold,
    strata: np.ndarray,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    fold_of = np.empty(len(strata), int)
    with warnings.catch_warnings():
        # Neither applies: the caller checks the folds, and these are classes however many.
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        for fold, (_, test) in enumerate(splitter.split(strata, strata, groups)):
            fold_of[test] = fold
    return fold_of
