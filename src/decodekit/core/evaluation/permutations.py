"""Relabelings that are as likely as the true labels, if the labels do not matter."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import gammaln

from decodekit.core.evaluation.folds import Split
from decodekit.core.evaluation.grouping import group_labels
from decodekit.core.evaluation.splits import Splitter
from decodekit.core.pipeline import derived_seed
from decodekit.errors import Unsuitable
from decodekit.numerics.classes import codes_of, permutations_within

Null = list[tuple[Split, np.ndarray]]
# Permuting within folds must leave this many labelings for each one that is drawn.
LABELINGS_PER_DRAW = 10
_drawn: WeakKeyDictionary[Splitter, dict[int, Null]] = WeakKeyDictionary()


def permuted(splitter: Splitter, count: int) -> Null:
    """`count` labelings, gathered by the split that suits them. All rows get the same ones."""
    known = _drawn.setdefault(splitter, {})
    if count not in known:
        known[count] = _permuted(splitter, count)
    return known[count]


def _permuted(splitter: Splitter, count: int) -> Null:
    """Folds must be as well stratified for permuted labels as for the true ones, or the null falls
    below chance. Either labels stay within their fold, or the folds are made anew."""
    if splitter.grouping.confounded:
        raise Unsuitable(
            f"{splitter.confound()}, and no permutation test is valid. "
            "If the order of the trials does not matter, set `cv.shuffle: true`",
            key="permutations",
        )
    split, rows, cv = splitter.splits[0], splitter.rows, splitter.cv
    codes, sides, fold_of = splitter.codes[rows], splitter.sides[rows], split.fold_of[rows]
    groups = np.arange(len(rows)) if splitter.groups is None else codes_of(splitter.groups[rows])
    labels, keeps_folds = group_labels(codes, groups), not (cv.balance or cv.per_class)
    if labels is None:  # labels move within their group
        labels, units = codes, np.arange(len(rows))
        cells = _crossed(groups, fold_of if keeps_folds else sides)
    else:  # whole groups, or single trials, trade labels
        units, cells = groups, np.zeros(len(labels), int)
        np.bitwise_or.at(cells, groups, sides)
        folds = np.full(len(labels), fold_of.min())
        np.maximum.at(folds, groups, fold_of)
        by_fold = _crossed(cells, folds)
        if splitter.groups is None:
            leaves_one_out = np.bincount(fold_of[fold_of >= 0]).max() == 1
            by_fold = _crossed(cells, folds.clip(max=0)) if leaves_one_out else by_fold
        else:
            keeps_folds &= _log_labelings(labels, by_fold) >= np.log(LABELINGS_PER_DRAW * count)
            keeps_folds &= not _is_trimmed(splitter, split)
        cells = by_fold if keeps_folds else cells
    rng = np.random.default_rng(derived_seed(splitter.seed, 2))
    labelings = np.tile(splitter.codes, (count, 1))
    labelings[:, rows] = labels[permutations_within(cells, count, rng)][:, units]
    if keeps_folds:
        return [(split, labelings)]
    batches: dict[str, tuple[Split, list]] = {}
    for labeling in labelings:
        anew = splitter.split(labeling, 0)
        batches.setdefault(anew.partition, (anew, []))[1].append(labeling)
    return [(anew, np.array(batch)) for anew, batch in batches.values()]


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    second = codes_of(second)
    return codes_of(first * (second.max() + 1) + second)


def _log_labelings(labels: np.ndarray, cells: np.ndarray) -> float:
    """The log of how many distinct labelings permuting within cells can reach."""
    return (
        gammaln(np.bincount(cells) + 1).sum()
        - gammaln(np.bincount(_crossed(cells, labels)) + 1).sum()
    )


def _is_trimmed(splitter: Splitter, split: Split) -> bool:
    """Whether some training set was subsampled to suit the true labels."""
    return any(
        len(fold.train) != len(splitter.apart(np.setdiff1d(split.tested, fold.test), fold.test))
        for fold in split.folds
    )
