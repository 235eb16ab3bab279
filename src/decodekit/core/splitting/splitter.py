"""Which trials train and which test. Each method is one rule, and `split` puts them in order."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from decodekit.core.basics.seeds import Purpose, derived_seed
from decodekit.core.splitting import dealing, sampling, stretches
from decodekit.core.splitting.basis import Basis
from decodekit.core.splitting.census import Census, Headcount
from decodekit.core.splitting.folds import CALIBRATION, UNUSED, Fold, Split
from decodekit.core.splitting.grouping import Grouping, by_first_appearance, crossed, group_strata
from decodekit.errors import DecodekitError, listing

INNER_FOLDS = 5
FEWEST_IN_A_CELL = 2  # one to test, and one to train on
SHARE_TOLERANCE = 1.1  # how much more of one stratum than of another a fold may leave for training


class Splitter:
    """Cross-validation of a dataset, or of its trials `rows`. The same for every pipeline.

    Methods take `strata` as an argument, because a null calls them with permuted ones.
    """

    def __init__(self, basis: Basis, rows: np.ndarray | None = None) -> None:
        self.cv = cv = basis.cv
        self.target = basis.target
        self.strata, self.timeline, self.seed = basis.strata, basis.timeline, basis.seed
        self.pace, self.is_continuous = basis.pace, basis.target.is_continuous
        asked = basis.target.rows if rows is None else np.intersect1d(rows, basis.target.rows)
        self.rows = self.timeline.each_once(asked, self.strata)
        self.copies = np.setdiff1d(asked, self.rows, assume_unique=True)
        self.order = self.timeline.in_order(self.rows)
        self.census = (
            Headcount(self.rows)
            if self.is_continuous
            else Census(basis.target, self.rows, len(self.copies))
        )
        # These trials are only ever trained on, and trade labels only among themselves.
        self.trains_only = np.zeros(len(self.strata), bool)
        self.schedule = basis.schedule(self.order)
        has_time = self.schedule.has_time
        # Trials that are sorted by class may just be stored so. They are dealt as if they were.
        is_ambiguous = self.schedule.is_sorted and not self.timeline.is_certain
        self.follows_time = has_time and not is_ambiguous
        self.grouping = Grouping(basis.groups)
        if self.follows_time and self.schedule.in_blocks and basis.groups is None:
            self.grouping = self.schedule.as_runs(len(self.strata), cv.folds)
        self.is_contiguous = self.grouping.in_runs or cv.shuffle is False or bool(self.pace)

    @property
    def confound(self) -> str:
        """Why drift cannot be told from the labels; empty if it can."""
        if self.timeline.confound:
            return self.timeline.confound
        if self.pace and self.pace.is_too_slow:
            return "the target changes little within a tenth of the recording"
        if not self.schedule.confounded:
            return ""
        if self.is_continuous:
            return "the trials are sorted by the target"
        if self.schedule.is_sorted:
            return "the trials are sorted by class"
        return f"class {listing(self.census.names[self.schedule.confounded])} is one single run"

    @property
    def shifts(self) -> bool:
        """Whether its null shifts the target in time, rather than permuting it."""
        return self.pace is not None and self.pace.shifts

    @cached_property
    def splits(self) -> list[Split]:
        """Every repeat that differs from the earlier ones, checked for missing classes."""
        self.check_sizes()
        cause = (
            f"The class is too rare, or trials' windows ({self.timeline.span:g} seconds) overlap"
        )
        if self.cv.group_by:
            cause = "Each class must occur in at least two groups of `group_by`"
        # Each repeat pairs a pseudo-population anew, so it differs even in the same folds.
        repeats_differ = not self.timeline.is_simultaneous
        splits: dict[str, Split] = {}
        for repeat in range(self.cv.repeats):
            split = self.split(self.strata, repeat)
            self.census.require_all_classes(split, cause)
            split = replace(split, kinds=self._kinds) if repeats_differ else split
            splits.setdefault(split.identity if repeats_differ else split.partition, split)
        return list(splits.values())

    @cached_property
    def _kinds(self) -> np.ndarray:
        """All that it tells trials apart by."""
        parts = [np.isin(np.arange(len(self.strata)), self.rows), self.trains_only]
        groups = [] if self.grouping.groups is None else [self.grouping.groups]
        return crossed(self.target.cells(self.strata), *parts, *groups)

    def split(self, strata: np.ndarray, repeat: int, kept: np.ndarray | None = None) -> Split:
        """Of the trials that `kept` marks; by default of all."""
        pool = self.pool if kept is None else self.pool[kept[self.pool]]
        calibration, rows = self.calibration_and_rest(pool, strata, repeat)
        fold_of, stretch_of = self.dealt(rows, strata, self._n_folds(rows, strata), repeat)
        if calibration is not None:
            fold_of[calibration] = CALIBRATION
        return Split(self.folds(fold_of, strata, repeat), fold_of, calibration, repeat, stretch_of)

    def retrained(self, split: Split, strata: np.ndarray) -> Split:
        """With the same test trials in each fold, and training trials that suit `strata`."""
        return replace(split, folds=self.folds(split.fold_of, strata, split.repeat))

    def unsplit(self) -> Split:
        """For a model: one fold that trains on all that `cv` lets it. Its test is those trials."""
        if self.cv.per_class:
            self.census.require_per_class(self.cv.per_class)
        self.census.require_cells(self.rows, 1)
        pool = np.concatenate([self.pool, self.copies])  # with no test, a copy is only a weight
        calibration, rows = self.calibration_and_rest(pool, self.strata, repeat=0)
        rows, fold_of = np.sort(rows), np.full(len(self.strata), UNUSED)
        fold_of[rows] = 0
        split = Split((Fold(self.balanced(rows, self.strata), rows),), fold_of, calibration)
        self.census.require_all_classes(split, "The class is too rare to set a share aside")
        return split

    def inner(self, train: np.ndarray, strata: np.ndarray) -> tuple[Fold, ...]:
        """Folds within a training set, for tuning. `strata` may be a continuous target's values."""
        strata = np.zeros(len(strata), int) if self.is_continuous else strata
        rows = self.order[np.isin(self.order, train)]
        fold_of, _ = self.dealt(rows, strata, self.most_folds(INNER_FOLDS, rows, strata))
        differing = np.arange(len(strata)) if self.is_continuous else strata
        folds = tuple(f for f in self.folds(fold_of, strata) if _varies(differing[f.train]))
        if not folds:
            raise DecodekitError("too few training trials or groups to tune by cross-validation")
        return folds

    # Which trials take part.

    @property
    def pool(self) -> np.ndarray:
        """All that may, in the order in which they are dealt."""
        return self.order if self.is_contiguous or self.follows_time else self.rows

    def calibration_and_rest(
        self, rows: np.ndarray, strata: np.ndarray, repeat: int
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """What `cv.per_class` and then `cv.calibration` make of `rows`."""
        if self.cv.per_class:
            seed = derived_seed(self.seed, repeat, Purpose.PER_CLASS)
            n_contexts = len(np.unique(self.target.cells(0 * strata)[rows]))
            per_cell = max(FEWEST_IN_A_CELL, self.cv.per_class // n_contexts)
            rows = sampling.at_most(per_cell, rows, self.target.cells(strata), seed)
        if not self.cv.calibration:
            return None, rows
        return self.set_aside(self.cv.calibration, rows, self._evened(strata), repeat)

    def set_aside(
        self, share: float, rows: np.ndarray, strata: np.ndarray, repeat: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """A `share` of `rows` that has no group or time in common with the rest, and the rest."""
        takes_first = self.is_contiguous or self.schedule.is_clustered
        seed = None if takes_first else derived_seed(self.seed, repeat, Purpose.CALIBRATION)
        is_aside = sampling.share_of(share, rows, strata, self.grouping, seed)
        if is_aside.all():
            raise DecodekitError("setting a share of the trials aside leaves none to evaluate")
        return self.timeline.apart(rows[is_aside], rows[~is_aside]), rows[~is_aside]

    # In which fold each is tested.

    def most_folds(self, wanted: int, rows: np.ndarray, strata: np.ndarray) -> int:
        """`wanted`, or as many fewer as it takes for each fold to test every stratum."""
        of_groups = self.grouping.strata_of_groups(rows, strata)
        of_units = self._evened(strata)[rows] if of_groups is None else of_groups
        return int(np.clip(np.unique(of_units, return_counts=True)[1].min(), 2, wanted))

    def _evened(self, strata: np.ndarray) -> np.ndarray:
        """What all folds get equal shares of. Groups leave too little freedom for cells."""
        return self.target.cells(strata) if self.deals_cells else strata

    @property
    def deals_cells(self) -> bool:
        return self.target.contexts is not None and self.grouping.groups is None

    @property
    def leaves_stretches_out(self) -> bool:
        """Under leave-one-out, where its neighbours would give one trial away."""
        has_no_groups = self.grouping.groups is None
        return (
            self.cv.folds == "loo"
            and has_no_groups
            and (self.schedule.is_clustered or bool(self.pace))
        )

    def _n_folds(self, rows: np.ndarray, strata: np.ndarray) -> int:
        """A number that the spec gave stands, except for runs and cells, which vary too much."""
        if self.cv.folds == "loo":
            n_stretches = max(2, stretches.count_for(len(rows)))
            return n_stretches if self.leaves_stretches_out else len(rows)
        may_adapt = self.grouping.in_runs or not self.cv.has_given_folds
        has_units = self.grouping.strata_of_groups(rows, strata) is not None
        if self.deals_cells or (may_adapt and has_units):
            return self.most_folds(self.cv.folds, rows, strata)
        return self.cv.folds

    def dealt(
        self, rows: np.ndarray, strata: np.ndarray, n_folds: int, repeat: int = 0
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The fold of every trial, UNUSED outside `rows`, and its stretch. Groups stay whole."""
        seed, groups, strata = (
            self._dealing_seed(repeat),
            self.grouping.groups,
            self._evened(strata),
        )
        groups = groups[rows] if groups is not None and _varies(groups[rows]) else None
        fold_of, stretch_of = np.full((2, len(strata)), UNUSED)
        if self.follows_time and seed is not None:
            units = np.arange(len(rows)) if groups is None else by_first_appearance(groups)
            sequence = group_strata(strata[rows], units)
            if sequence is not None and n_folds < len(sequence):
                how = {"is_clustered": self.schedule.is_clustered, "is_repeat": repeat > 0}
                of_units = dealing.in_stretches(sequence, n_folds, seed, **how)
                fold_of[rows], stretch_of[rows] = (numbers[units] for numbers in of_units)
                return fold_of, stretch_of
        fold_of[rows] = self._without_stretches(strata[rows], groups, n_folds, seed)
        return fold_of, None

    def _without_stretches(
        self, strata: np.ndarray, groups: np.ndarray | None, n_folds: int, seed: int | None
    ) -> np.ndarray:
        if groups is not None:
            groups = by_first_appearance(groups) if self.pace else groups
            if self.grouping.in_runs and not self.confound:
                groups = dealing.staggered(groups, strata)
            return dealing.grouped(strata, groups, n_folds, seed)
        if n_folds >= len(strata):
            return np.arange(len(strata))
        return dealing.stratified(strata, n_folds, seed)

    def _dealing_seed(self, repeat: int) -> int | None:
        """The first repeat takes the spec's own seed, and so has scikit-learn's folds."""
        if self.is_contiguous:
            return None
        return derived_seed(self.seed, repeat) if repeat else self.seed

    # What each fold is trained on.

    def folds(self, fold_of: np.ndarray, strata: np.ndarray, repeat: int = 0) -> tuple[Fold, ...]:
        """Each fold's trials are tested, and the other folds' may train."""
        pool, folds = np.flatnonzero(fold_of >= 0), []
        for index in range(fold_of.max() + 1):
            is_tested = fold_of[pool] == index
            fold = Fold(pool[~is_tested], pool[is_tested], index)
            folds.append(self.trimmed(fold, pool, strata, repeat))
        return tuple(folds)

    def trimmed(self, fold: Fold, pool: np.ndarray, strata: np.ndarray, repeat: int) -> Fold:
        """Without training trials that overlap its test, or that would tilt the classes' shares."""
        train = self.timeline.apart(fold.train, fold.test)
        if self.grouping.strata_of_groups(pool, strata) is not None:
            # A held-out group leaves its class in the minority, so the prior would vote against it.
            seed = derived_seed(self.seed, repeat, fold.index, Purpose.CLASS_SHARES)
            train = sampling.in_shares_of(strata[pool], train, strata, seed, SHARE_TOLERANCE)
        balanced = self.balanced(train, strata, repeat, fold.index)
        return replace(fold, train=balanced, is_subsampled=len(balanced) < len(train))

    def balanced(self, train: np.ndarray, strata: np.ndarray, *repeat_and_fold: int) -> np.ndarray:
        """With `cv.balance`, equally many of each stratum or cell."""
        if self.target.contexts is None and not self.cv.balance:
            return train
        cells = self.target.cells(strata)
        # Cells that are nearly equal are left so, since then one training set suits any labels.
        tolerance = 1 if self.target.contexts is None else SHARE_TOLERANCE
        seed = derived_seed(self.seed, *repeat_and_fold, Purpose.BALANCE)
        return sampling.equally_many(train, cells, seed, tolerance)

    def rebalances(self, split: Split) -> bool:
        """Whether other labels would need other training sets."""
        if self.target.contexts is None:
            return bool(self.cv.balance)
        return any(fold.is_subsampled for fold in split.folds)

    def check_sizes(self) -> None:
        """Refuse more folds, or more trials per class, than the data has."""
        cv = self.cv
        self.census.require_cells(self.rows, FEWEST_IN_A_CELL)
        if cv.per_class:
            self.census.require_per_class(cv.per_class)
        if cv.group_by is not None:
            n_groups = self.grouping.units(self.rows).max() + 1
            if n_groups < (cv.folds if cv.has_given_folds and cv.folds != "loo" else 2):
                message = f"`group_by` gives {n_groups} groups, too few for {cv.folds} folds"
                raise DecodekitError(message, key="folds")
        elif cv.folds != "loo" and not self.deals_cells:
            _, rows = self.calibration_and_rest(self.rows, self.strata, repeat=0)
            self.census.require_one_per_fold(rows, cv.folds)


def _varies(values: np.ndarray) -> bool:
    return bool((values != values[:1]).any())
