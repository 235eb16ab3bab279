"""Orders of the trials that are as likely as the true one, if the labels do not matter.

Units trade labels only with their neighbours in time, so drift helps the null as much.
Folds must be as well stratified for permuted labels as for the true ones, or the null falls below
chance. So either labels stay within their fold, or the folds are made anew for each order.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import gammaln

from decodekit.core.basics.seeds import Purpose, derived_seed
from decodekit.core.splitting import sampling, stretches
from decodekit.core.splitting.folds import UNUSED, Split
from decodekit.core.splitting.grouping import crossed
from decodekit.core.splitting.rotation import Rotation
from decodekit.core.splitting.splitter import Splitter
from decodekit.numerics.classes import codes_of, permutations_within

# Permuting blocks within folds must leave this many labelings for each one that is drawn.
LABELINGS_PER_DRAW = 10
# Units of unequal size change the classes' counts. Up to this many times the root of the number of
# trials, that moves an accuracy by a fifth of its standard error at most.
HARMLESS_CHANGE = 0.1


@dataclass(frozen=True)
class Exchange:
    """Who trades labels with whom: the schedule's units, each only with the others of its cell."""

    splitter: Splitter
    cells: np.ndarray  # of each unit
    keeps_folds: bool

    def orders(self, count: int, *stream: int) -> np.ndarray:
        """`count` x trials. An order names, for each trial, the trial whose label it takes."""
        splitter, schedule = self.splitter, self.splitter.schedule
        rng = np.random.default_rng(derived_seed(splitter.seed, *stream))
        firsts = schedule.order[np.unique(schedule.units, return_index=True)[1]].astype(np.int32)
        orders = np.tile(np.arange(len(splitter.strata), dtype=np.int32), (count, 1))
        traded = firsts[permutations_within(self.cells, count, rng)]
        orders[:, schedule.order] = traded[:, schedule.units]
        return orders

    def among(self, rows: np.ndarray) -> Self:
        """Where these trials trade only with each other."""
        schedule = self.splitter.schedule
        has_any = np.bincount(schedule.units, np.isin(schedule.order, rows)) > 0
        return replace(self, cells=crossed(self.cells, has_any))

    def share_kept(self, rows: np.ndarray) -> float:
        """How often one of these trials gets its own label back, with all classes counted alike."""
        splitter, schedule = self.splitter, self.splitter.schedule
        kept = np.zeros(len(splitter.strata))
        kept[schedule.order] = 1 / np.bincount(self.cells)[self.cells][schedule.units]
        strata = codes_of(splitter.strata[rows])
        return float(np.mean(np.bincount(strata, kept[rows]) / np.bincount(strata)))

    @property
    def log_labelings(self) -> float:
        """The log of how many distinct labelings it can reach."""
        alike = crossed(self.cells, self.splitter.schedule.sequence)
        return gammaln(np.bincount(self.cells) + 1).sum() - gammaln(np.bincount(alike) + 1).sum()


def null_orders(splitter: Splitter, count: int) -> list[tuple[Split, np.ndarray]]:
    """`count` orders, gathered by the split that suits them."""
    split = splitter.splits[0]
    if splitter.shifts:
        return [(split, Rotation.of(splitter, split).orders(count, Purpose.PERMUTATIONS))]
    exchange = exchange_for(splitter, split, count)
    orders = exchange.orders(count, Purpose.PERMUTATIONS)
    if exchange.keeps_folds and not splitter.rebalances(split):
        return [(split, orders)]
    by_split: dict[str, tuple[Split, list]] = {}
    for order in orders:
        strata = splitter.strata[order]
        if exchange.keeps_folds:
            own = splitter.retrained(split, strata)
        else:
            own = splitter.split(strata, repeat=0, kept=_in_true_shares(splitter, strata))
        by_split.setdefault(own.partition, (own, []))[1].append(order)
    return [(own, np.array(some)) for own, some in by_split.values()]


def is_thinned(splitter: Splitter, count: int) -> bool:
    """Whether permutations have fewer trials than the truth, to keep its class shares.

    Fewer trials guess the largest class less surely, so only scores beyond luck can be compared.
    """
    if not np.ptp(np.bincount(splitter.schedule.units)):
        return False
    return not exchange_for(splitter, splitter.splits[0], count).keeps_folds


def exchange_for(splitter: Splitter, split: Split, count: int) -> Exchange:
    """Within the folds of `split` if that is valid and leaves enough labelings, or across them."""
    schedule = splitter.schedule
    trains_only = splitter.trains_only[schedule.order]
    # A unit may lie on either side of a transfer, or on both.
    sides = crossed(*(np.bincount(schedule.units, on) > 0 for on in (trains_only, ~trains_only)))
    parts = sides if schedule.groups is None else crossed(sides, schedule.groups)
    if (contexts := splitter.target.contexts) is not None:  # a unit in several is in none
        lowest, highest = (
            -_of_units(splitter, -contexts, -len(contexts)),
            _of_units(splitter, contexts),
        )
        parts = crossed(parts, np.where(lowest == highest, highest, -1))
    across = Exchange(splitter, _near_in_time(splitter, parts), keeps_folds=False)
    folds = _of_units(splitter, split.fold_of)
    if not schedule.has_single_trials:
        within = _within_folds(splitter, split, parts, folds)
        has_enough = within.log_labelings >= np.log(LABELINGS_PER_DRAW * count)
        return within if has_enough and _suits_any_labels(within, split) else across
    if np.bincount(folds[folds >= 0]).max() == 1:  # leaving one out suits any labels
        cells = _near_in_time(splitter, crossed(parts, folds.clip(max=0)))
        return replace(across, cells=cells, keeps_folds=True)
    if (
        schedule.has_time
        and splitter.is_contiguous
        and schedule.groups is None
        and not splitter.pace
    ):
        return across  # a fold's pieces of the classes lie at different times, and so cannot trade
    return _within_folds(splitter, split, parts, folds)


def _within_folds(
    splitter: Splitter, split: Split, parts: np.ndarray, folds: np.ndarray
) -> Exchange:
    cells = _near_in_time(splitter, crossed(parts, folds))
    if split.stretch_of is not None:  # what was dealt in stretches trades within those
        dealt = _of_units(splitter, split.stretch_of)
        cells = crossed(parts, folds, np.where(dealt >= 0, dealt, -1 - cells))
    return Exchange(splitter, cells, keeps_folds=True)


def _near_in_time(splitter: Splitter, parts: np.ndarray) -> np.ndarray:
    """Each part of the units, cut into stretches."""
    schedule = splitter.schedule
    if not schedule.has_time:
        return parts
    if schedule.is_clustered:  # then a part's own stretches could span too much time
        count = stretches.count_for(len(parts))
        return crossed(parts, stretches.cut_at_changes(schedule.sequence, count))
    return crossed(parts, stretches.even_within(parts))


def _of_units(splitter: Splitter, of_trials: np.ndarray, least: int = UNUSED) -> np.ndarray:
    """The highest in each unit. Of folds or stretches, that is where it is tested, if anywhere."""
    schedule = splitter.schedule
    found = np.full(len(schedule.sequence), least)
    np.maximum.at(found, schedule.units, of_trials[schedule.order])
    return found


def _suits_any_labels(exchange: Exchange, split: Split) -> bool:
    """Whether folds of whole units are as good for traded labels as for the true ones."""
    splitter, schedule = exchange.splitter, exchange.splitter.schedule
    folds = split.fold_of[schedule.order]
    if splitter.cv.per_class or (_of_units(splitter, split.fold_of)[schedule.units] != folds).any():
        return False
    sizes, cells = np.bincount(schedule.units), exchange.cells
    excess = sizes - (np.bincount(cells, sizes) / np.bincount(cells))[cells]
    # How far trading moves a class's count: on average, and by luck.
    change = max(abs(np.bincount(schedule.sequence, excess)).max(), np.linalg.norm(excess) / 2)
    keeps_counts = change <= HARMLESS_CHANGE * np.sqrt(sizes.sum())
    # With `balance`, each order gets its own training sets anyway.
    return keeps_counts and (splitter.rebalances(split) or not _is_trimmed(splitter, split))


def _is_trimmed(splitter: Splitter, split: Split) -> bool:
    """Whether some training set is not simply the other folds, and so may suit the true labels."""
    apart = splitter.timeline.apart
    return any(
        len(fold.train) != len(apart(np.setdiff1d(split.tested, fold.test), fold.test))
        for fold in split.folds
    )


def _in_true_shares(splitter: Splitter, strata: np.ndarray) -> np.ndarray:
    """Marks trials among which the permuted `strata` have the true ones' shares, on each side.

    A null with other shares could be narrower. With fewer trials it is only wider.
    """
    kept, seed = np.zeros(len(strata), bool), derived_seed(splitter.seed, Purpose.CLASS_SHARES)
    for side in (False, True):
        if len(rows := splitter.rows[splitter.trains_only[splitter.rows] == side]):
            kept[sampling.in_shares_of(splitter.strata[rows], rows, strata, seed)] = True
    return kept
