"""Orders of the trials that are as likely as the true one, if the labels do not matter.

Folds must be as well stratified for permuted labels as for the true ones, or the null falls below
chance. So either labels stay within their fold, or the folds are made anew for each order.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from decodekit.core.basics.seeds import Purpose, derived_seed
from decodekit.core.splitting.cv import Cv
from decodekit.core.splitting.folds import UNUSED, Split
from decodekit.core.splitting.grouping import crossed
from decodekit.core.splitting.splitter import Splitter
from decodekit.errors import Unsuitable
from decodekit.numerics.classes import permutations_within

# Permuting within folds must leave this many labelings for each one that is drawn.
LABELINGS_PER_DRAW = 10


@dataclass(frozen=True)
class Exchange:
    """Who trades labels with whom: units of trials, each only with the others of its cell."""

    units: np.ndarray  # of each of the splitter's rows, from 0
    cells: np.ndarray  # of each unit
    keeps_folds: bool


def null_orders(splitter: Splitter, count: int) -> list[tuple[Split, np.ndarray]]:
    """`count` orders, gathered by the split that suits them.

    An order names, for each trial, the trial whose label it takes.
    """
    exchange, rows = _exchange(splitter, count), splitter.rows
    rng = np.random.default_rng(derived_seed(splitter.seed, Purpose.PERMUTATIONS))
    first_rows = rows[np.unique(exchange.units, return_index=True)[1]].astype(np.int32)
    orders = np.tile(np.arange(len(splitter.strata), dtype=np.int32), (count, 1))
    orders[:, rows] = first_rows[permutations_within(exchange.cells, count, rng)][:, exchange.units]
    if exchange.keeps_folds:
        return [(splitter.splits[0], orders)]
    by_split: dict[str, tuple[Split, list]] = {}
    for order in orders:
        split = splitter.split(splitter.strata[order], repeat=0)
        by_split.setdefault(split.partition, (split, []))[1].append(order)
    return [(split, np.array(some)) for split, some in by_split.values()]


def _exchange(splitter: Splitter, count: int) -> Exchange:
    grouping = splitter.grouping
    if grouping.confounded:
        raise Unsuitable(
            f"{grouping.confound(splitter.census.names)}, and no permutation test is valid. "
            "If the order of the trials does not matter, set `cv.shuffle: true`",
            key="permutations",
        )
    if grouping.groups is None:
        return _of_single_trials(splitter)
    strata = grouping.strata_of_groups(splitter.rows, splitter.strata)
    return _within_groups(splitter) if strata is None else _of_whole_groups(splitter, strata, count)


def _of_single_trials(splitter: Splitter) -> Exchange:
    """Within each fold. If a fold is one trial, among all that are tested."""
    rows = splitter.rows
    sides, folds = splitter.trains_only[rows], splitter.splits[0].fold_of[rows]
    if _samples_by_label(splitter.cv):
        return Exchange(np.arange(len(rows)), crossed(sides), keeps_folds=False)
    if np.bincount(folds[folds >= 0]).max() == 1:
        folds = np.where(folds >= 0, 0, folds)
    return Exchange(np.arange(len(rows)), crossed(sides, folds), keeps_folds=True)


def _within_groups(splitter: Splitter) -> Exchange:
    """Where groups hold several labels, a label stays in its group."""
    rows = splitter.rows
    cells = crossed(splitter.grouping.units(rows), splitter.trains_only[rows])
    if _samples_by_label(splitter.cv):
        return Exchange(np.arange(len(rows)), cells, keeps_folds=False)
    folds = splitter.splits[0].fold_of[rows]
    return Exchange(np.arange(len(rows)), crossed(cells, folds), keeps_folds=True)


def _of_whole_groups(splitter: Splitter, strata: np.ndarray, count: int) -> Exchange:
    """Groups with one label each trade it: within their fold, if that leaves enough labelings."""
    rows, split = splitter.rows, splitter.splits[0]
    groups, trains_only = splitter.grouping.units(rows), splitter.trains_only[rows]
    # A group may lie on either side of a transfer, or on both.
    sides = crossed(np.bincount(groups, trains_only) > 0, np.bincount(groups, ~trains_only) > 0)
    folds = np.full(len(strata), UNUSED)
    np.maximum.at(folds, groups, split.fold_of[rows])  # where it is tested, if anywhere
    within_folds = crossed(sides, folds)
    has_enough = _log_labelings(strata, within_folds) >= np.log(LABELINGS_PER_DRAW * count)
    if has_enough and not _samples_by_label(splitter.cv) and not _is_trimmed(splitter, split):
        return Exchange(groups, within_folds, keeps_folds=True)
    return Exchange(groups, sides, keeps_folds=False)


def _samples_by_label(cv: Cv) -> bool:
    """Then the folds suit the true labels alone."""
    return bool(cv.balance or cv.per_class)


def _is_trimmed(splitter: Splitter, split: Split) -> bool:
    """Whether some training set is not simply the other folds, and so may suit the true labels."""
    apart = splitter.timeline.apart
    return any(
        len(fold.train) != len(apart(np.setdiff1d(split.tested, fold.test), fold.test))
        for fold in split.folds
    )


def _log_labelings(strata: np.ndarray, cells: np.ndarray) -> float:
    """The log of how many distinct labelings permuting within cells can reach."""
    orders = gammaln(np.bincount(cells) + 1).sum()
    return orders - gammaln(np.bincount(crossed(cells, strata)) + 1).sum()
