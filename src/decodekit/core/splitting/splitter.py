"""Which trials train and which test. Each method is one rule, and `split` puts them in order."""

from functools import cached_property

import numpy as np

from decodekit.core.basics.seeds import Purpose, derived_seed
from decodekit.core.data.targets import Target
from decodekit.core.data.trials import Trials
from decodekit.core.splitting import dealing, sampling
from decodekit.core.splitting.census import Census
from decodekit.core.splitting.cv import Cv
from decodekit.core.splitting.folds import CALIBRATION, UNUSED, Fold, Split
from decodekit.core.splitting.grouping import Grouping, by_runs, named_groups
from decodekit.core.splitting.timeline import Timeline
from decodekit.errors import DecodekitError

INNER_FOLDS = 5


class Splitter:
    """Cross-validation of a dataset, or of its trials `rows`. The same for every pipeline.

    Methods take `strata` as an argument, because a null calls them with permuted ones.
    """

    def __init__(
        self, trials: Trials, target: Target, cv: Cv, seed: int, rows: np.ndarray | None = None
    ) -> None:
        self.strata, self.cv, self.seed = target.strata, cv, seed
        self.timeline = Timeline.of(trials)
        self.rows = np.arange(len(trials)) if rows is None else rows
        self.order = self.timeline.in_order(self.rows)
        self.census = Census(target, self.rows)
        # Each repeat pairs a pseudo-population anew, so it differs even in the same folds.
        self.repeats_differ = not trials.simultaneous
        # These trials are only ever trained on, and trade labels only among themselves.
        self.trains_only = np.zeros(len(trials), bool)
        self.grouping = Grouping()
        if cv.group_by is not None:
            self.grouping = Grouping(named_groups(trials.table, cv.group_by))
        elif self.timeline.is_ordered and not cv.shuffle:
            self.grouping = by_runs(self.strata, self.order, cv.folds)
        self.is_contiguous = self.grouping.in_runs or cv.shuffle is False

    @cached_property
    def splits(self) -> list[Split]:
        """Every repeat that differs from the earlier ones, checked for missing classes."""
        self.check_sizes()
        cause = (
            f"The class is too rare, or trials' windows ({self.timeline.span:g} seconds) overlap"
        )
        if self.cv.group_by:
            cause = "Each class must occur in at least two groups of `group_by`"
        splits: dict[str, Split] = {}
        for repeat in range(self.cv.repeats):
            split = self.split(self.strata, repeat)
            self.census.require_all_classes(split, cause)
            splits.setdefault(split.identity if self.repeats_differ else split.partition, split)
        return list(splits.values())

    def split(self, strata: np.ndarray, repeat: int) -> Split:
        calibration, rows = self.calibration_and_rest(self.pool, strata, repeat)
        fold_of = self.dealt(rows, strata, self._n_folds(rows, strata), repeat)
        if calibration is not None:
            fold_of[calibration] = CALIBRATION
        return Split(self.folds(fold_of, strata, repeat), fold_of, calibration, repeat)

    def unsplit(self) -> Split:
        """For a model: one fold that trains on all that `cv` lets it. Its test is those trials."""
        if self.cv.per_class:
            self.census.require_per_class(self.cv.per_class)
        calibration, rows = self.calibration_and_rest(self.pool, self.strata, repeat=0)
        rows, fold_of = np.sort(rows), np.full(len(self.strata), UNUSED)
        fold_of[rows] = 0
        split = Split((Fold(self.balanced(rows, self.strata), rows),), fold_of, calibration)
        self.census.require_all_classes(split, "The class is too rare to set a share aside")
        return split

    def inner(self, train: np.ndarray, strata: np.ndarray) -> tuple[Fold, ...]:
        """Folds within a training set, for tuning."""
        rows = self.order[np.isin(self.order, train)]
        fold_of = self.dealt(rows, strata, self.most_folds(INNER_FOLDS, rows, strata))
        folds = tuple(fold for fold in self.folds(fold_of, strata) if _varies(strata[fold.train]))
        if not folds:
            raise DecodekitError("too few training trials or groups to tune by cross-validation")
        return folds

    # Which trials take part.

    @property
    def pool(self) -> np.ndarray:
        """All that may, in the order in which they are dealt."""
        return self.order if self.is_contiguous else self.rows

    def calibration_and_rest(
        self, rows: np.ndarray, strata: np.ndarray, repeat: int
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """What `cv.per_class` and then `cv.calibration` make of `rows`."""
        if self.cv.per_class:
            seed = derived_seed(self.seed, repeat, Purpose.PER_CLASS)
            rows = sampling.at_most(self.cv.per_class, rows, strata, seed)
        if not self.cv.calibration:
            return None, rows
        return self.set_aside(self.cv.calibration, rows, strata, repeat)

    def set_aside(
        self, share: float, rows: np.ndarray, strata: np.ndarray, repeat: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """A `share` of `rows` that has no group or time in common with the rest, and the rest."""
        seed = None if self.is_contiguous else derived_seed(self.seed, repeat, Purpose.CALIBRATION)
        is_aside = sampling.share_of(share, rows, strata, self.grouping, seed)
        if is_aside.all():
            raise DecodekitError("setting a share of the trials aside leaves none to evaluate")
        return self.timeline.apart(rows[is_aside], rows[~is_aside]), rows[~is_aside]

    # In which fold each is tested.

    def most_folds(self, wanted: int, rows: np.ndarray, strata: np.ndarray) -> int:
        """`wanted`, or as many fewer as it takes for each fold to test every stratum."""
        of_groups = self.grouping.strata_of_groups(rows, strata)
        of_units = strata[rows] if of_groups is None else of_groups
        return int(np.clip(np.unique(of_units, return_counts=True)[1].min(), 2, wanted))

    def _n_folds(self, rows: np.ndarray, strata: np.ndarray) -> int:
        """A number that the spec gave stands, except for runs, which the user could not count."""
        if self.cv.folds == "loo":
            return len(rows)
        may_adapt = self.grouping.in_runs or not self.cv.has_given_folds
        if may_adapt and self.grouping.strata_of_groups(rows, strata) is not None:
            return self.most_folds(self.cv.folds, rows, strata)
        return self.cv.folds

    def dealt(
        self, rows: np.ndarray, strata: np.ndarray, n_folds: int, repeat: int = 0
    ) -> np.ndarray:
        """The fold of every trial, UNUSED outside `rows`. Groups stay whole."""
        seed, groups = self._dealing_seed(repeat), self.grouping.groups
        fold_of = np.full(len(strata), UNUSED)
        if groups is not None and _varies(groups[rows]):
            fold_of[rows] = dealing.grouped(strata[rows], groups[rows], n_folds, seed)
        elif n_folds >= len(rows):
            fold_of[rows] = np.arange(len(rows))
        else:
            fold_of[rows] = dealing.stratified(strata[rows], n_folds, seed)
        return fold_of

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
            train = sampling.in_shares_of(pool, train, strata, seed)
        return Fold(self.balanced(train, strata, repeat, fold.index), fold.test, fold.index)

    def balanced(self, train: np.ndarray, strata: np.ndarray, *repeat_and_fold: int) -> np.ndarray:
        """With `cv.balance`, equally many of each stratum."""
        if not self.cv.balance:
            return train
        seed = derived_seed(self.seed, *repeat_and_fold, Purpose.BALANCE)
        return sampling.equally_many(train, strata, seed)

    def check_sizes(self) -> None:
        """Refuse more folds, or more trials per class, than the data has."""
        cv = self.cv
        if cv.per_class:
            self.census.require_per_class(cv.per_class)
        if cv.group_by is not None:
            n_groups = self.grouping.units(self.rows).max() + 1
            if n_groups < (cv.folds if cv.has_given_folds and cv.folds != "loo" else 2):
                message = f"`group_by` gives {n_groups} groups, too few for {cv.folds} folds"
                raise DecodekitError(message, key="folds")
        elif cv.folds != "loo":
            _, rows = self.calibration_and_rest(self.rows, self.strata, repeat=0)
            self.census.require_one_per_fold(rows, cv.folds)


def _varies(values: np.ndarray) -> bool:
    return bool((values != values[:1]).any())
