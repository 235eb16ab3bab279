"""Folds, and ways of dealing trials into them. Without a seed, the dealing is consecutive."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from decodekit.core.evaluation.grouping import group_labels
from decodekit.core.fingerprint import digest
from decodekit.numerics.classes import codes_of

# Values of `Split.fold_of` for trials that are never tested.
NEVER_TESTED, CALIBRATION, UNUSED = -1, -2, -3


@dataclass(frozen=True, eq=False)
class Fold:
    """Row numbers. `adapt` holds folds within `test`, on which only class offsets are refitted."""

    train: np.ndarray
    test: np.ndarray
    index: int = 0
    adapt: tuple["Fold", ...] = ()


@dataclass(frozen=True, eq=False)
class Split:
    """One repeat of the cross-validation."""

    folds: tuple[Fold, ...]
    fold_of: np.ndarray  # the fold in which each trial is scored
    calibration: np.ndarray | None = None
    repeat: int = 0

    @cached_property
    def tested(self) -> np.ndarray:
        """The tested rows, in the order of the folds."""
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def partition(self) -> str:
        """Equal for splits that have the same folds, in any order."""
        folds = (inner for fold in self.folds for inner in (fold, *fold.adapt))
        return digest(self.calibration, sorted(digest(fold.train, fold.test) for fold in folds))

    @cached_property
    def identity(self) -> str:
        return digest(self.partition, self.repeat, self.fold_of)


def stratified(codes: np.ndarray, n_folds: int, seed: int | None) -> np.ndarray:
    """The fold of each trial, with equal shares of each class."""
    if n_folds <= np.bincount(codes).max():
        return _assigned(
            StratifiedKFold(n_folds, shuffle=seed is not None, random_state=seed), codes
        )
    order = (
        np.arange(len(codes)) if seed is None else np.random.default_rng(seed).random(len(codes))
    )
    return np.argsort(np.lexsort((order, codes))) % n_folds


def grouped(codes: np.ndarray, groups: np.ndarray, n_folds: int, seed: int | None) -> np.ndarray:
    """The fold of each trial: whole groups, with the classes spread as evenly as that allows."""
    groups = codes_of(groups)
    if n_folds > groups.max():
        return groups
    if (labels := group_labels(codes, groups)) is not None:
        return stratified(labels, n_folds, seed)[groups]
    n_folds = max(2, min(n_folds, np.bincount(codes).max()))
    splitter = StratifiedGroupKFold(n_folds, shuffle=seed is not None, random_state=seed)
    return codes_of(_assigned(splitter, codes, groups))


def subsample(rows: np.ndarray, codes: np.ndarray, counts: Any, seed: int) -> np.ndarray:
    """At most `counts` of each class's rows, at random but in their order."""
    rng, limits = (
        np.random.default_rng(seed),
        np.full(codes.max() + 1, counts) if np.isscalar(counts) else counts,
    )
    kept = [rng.permutation(rows[codes[rows] == c])[: limits[c]] for c in np.unique(codes[rows])]
    return rows[np.isin(rows, np.concatenate(kept))] if kept else rows


def _assigned(
    splitter: StratifiedKFold | StratifiedGroupKFold,
    codes: np.ndarray,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    fold_of = np.empty(len(codes), int)
    with warnings.catch_warnings():
        # Neither applies: the caller checks the folds, and these are classes however many.
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        for fold, (_, test) in enumerate(splitter.split(codes, codes, groups)):
            fold_of[test] = fold
    return fold_of
