"""The inner folds whose held-out trials weigh the models."""

import numpy as np

from decodekit.tools import codes_of

FOLDS = 5
# This many held-out trials fix the few weights, so further folds are not fitted.
ENOUGH_TRIALS = 500


def held_out_sets(codes: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Folds x trials, boolean. No fold takes all of a class, so some trials may be in none.

    Groups stay whole, unless no group can be spared. Without groups a fold is a run of consecutive
    trials of each class, so that slow drift flatters the models as little as it can.
    """
    if groups is not None and len(held := _spared(_fold_by_group(codes, groups), codes)):
        return held
    return _spared(_fold_by_position(codes), codes)


def _fold_by_position(codes: np.ndarray) -> np.ndarray:
    sizes = np.bincount(codes)
    position = codes.argsort(kind="stable").argsort() - (sizes.cumsum() - sizes)[codes]
    return position * FOLDS // sizes[codes]


def _fold_by_group(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Deal groups out class by class, which stratifies those that have a single label."""
    first_trials = np.unique(groups, return_index=True)[1]
    return codes[first_trials].argsort(kind="stable").argsort()[codes_of(groups)] % FOLDS


def _spared(fold: np.ndarray, codes: np.ndarray) -> np.ndarray:
    counts = np.zeros((FOLDS, codes.max() + 1), int)
    np.add.at(counts, (fold, codes), 1)
    held = (fold == np.arange(FOLDS)[:, None]) & (counts < counts.sum(axis=0))[:, codes]
    # From the middle outwards: the first and last trials of a session are the least typical.
    held = held[np.abs(np.arange(FOLDS) - FOLDS // 2).argsort(kind="stable")]
    sizes = held.sum(axis=1)
    return held[(sizes > 0) & (sizes.cumsum() - sizes < ENOUGH_TRIALS)]
