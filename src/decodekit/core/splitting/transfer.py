"""Training on one condition and testing on another."""

from dataclasses import replace
from typing import Any

import numpy as np

from decodekit.core.data.targets import Target
from decodekit.core.splitting import stretches
from decodekit.core.splitting.basis import Basis
from decodekit.core.splitting.folds import CALIBRATION, NEVER_TESTED, Fold, Split
from decodekit.core.splitting.grouping import ANY_CONDITION
from decodekit.core.splitting.splitter import Splitter
from decodekit.errors import Unsuitable, listing
from decodekit.numerics.classes import codes_of


class TransferSplitter(Splitter):
    """One fit on the `trains` trials; or one for each fold, if they could give the `tests` away.

    They could if a group lies on both sides, or if the sides alternate and labels are clustered.
    The `tests` trials are dealt into folds either way, for their spread and for refitting offsets.
    """

    def __init__(self, basis: Basis, *, trains: np.ndarray, tests: np.ndarray, adapt: bool) -> None:
        if (shared := (trains & tests).sum()) and basis.pace:
            message = (
                f"`train` and `test` share {shared} bins or trials; `min` and `max` are inclusive"
            )
            raise Unsuitable(message, key="test")
        if shared:
            raise Unsuitable(
                f"`train` and `test` share {shared} trials, and must not overlap; "
                "to decode within one condition, use `dataset.trials`",
                key="test",
            )
        if _reverses_confound(basis.target, trains, tests):
            classes: Any = basis.target
            alone = replace(classes, contexts=None).within(np.full(len(trains), ANY_CONDITION))
            basis = replace(basis, target=alone)
        super().__init__(basis, np.flatnonzero(trains | tests))
        self.train, self.test = self.order[trains[self.order]], self.order[tests[self.order]]
        self.trains_only, self.adapt = trains, adapt
        self._check_sides()
        self.groups_span = self.grouping.shared_with(self.train, self.test).any()
        if self.groups_span and adapt:
            reason = "`adapt` needs groups (or runs) that lie wholly in `train` or in `test`"
            if self.grouping.in_runs:
                reason += "; if the stored order means nothing, set `dataset.ordered: false`"
            raise Unsuitable(reason)
        n_switches = np.count_nonzero(np.diff(trains[self.order]))
        self.stretches_span = (
            n_switches > stretches.count_for(len(self.test))
            and self.schedule.is_clustered
            and self.grouping.groups is None
            and not adapt
        )
        if self.pace:  # the gap round all test trials at once could leave none to train on
            self.stretches_span = n_switches > 2 and not self.groups_span

    def _check_sides(self) -> None:
        if min(len(self.train), len(self.test)) < 2 and self.is_continuous:
            raise Unsuitable("`train` and `test` must each have several values of the target")
        for name, rows in (("train", self.train), ("test", self.test)):
            if not len(rows):
                raise Unsuitable(f"no trial passes `{name}`")
        if self.is_continuous:
            return
        if len(odd := np.setxor1d(self.strata[self.train], self.strata[self.test])):
            names, copies = listing(self.census.names[odd]), len(self.copies)
            without = f", without {copies} trials that are copies of others" * bool(copies)
            raise Unsuitable(f"class {names} is in only one of `train`, `test`{without}")
        if self.census.is_present.sum() < 2:
            raise Unsuitable("`train` and `test` hold only one class")

    def split(self, strata: np.ndarray, repeat: int, kept: np.ndarray | None = None) -> Split:
        train, test = (r if kept is None else r[kept[r]] for r in (self.train, self.test))
        aside, train = self.calibration_and_rest(train, strata, repeat)
        train, calibration = np.sort(train), None
        if aside is not None:
            test = test[~self.grouping.shared_with(test, aside)]
            calibration = self.timeline.apart(aside, test)
        if self.stretches_span:
            folds, fold_of, stretch_of = self._by_stretches(train, test, strata, repeat)
        else:
            folds, fold_of, stretch_of = self._by_groups(train, test, strata, repeat)
        fold_of[train] = NEVER_TESTED
        if aside is not None:
            fold_of[aside] = CALIBRATION
        trimmed = tuple(self.trimmed(fold, train, strata, repeat) for fold in folds)
        return Split(trimmed, fold_of, calibration, repeat, stretch_of)

    def retrained(self, split: Split, strata: np.ndarray) -> Split:
        return self.split(strata, split.repeat)

    def _by_groups(
        self, train: np.ndarray, test: np.ndarray, strata: np.ndarray, repeat: int
    ) -> tuple[list[Fold], np.ndarray, np.ndarray | None]:
        n_folds = (
            len(test) if self.cv.folds == "loo" else self.most_folds(self.cv.folds, test, strata)
        )
        fold_of, stretch_of = self.dealt(test, strata, n_folds, repeat)
        within_test = self.folds(fold_of, strata, repeat)
        tested = [fold.test for fold in within_test] if self.groups_span else [np.sort(test)]
        adapt = within_test if self.adapt else ()
        folds = [
            Fold(train[~self.grouping.shared_with(train, rows)], rows, index, adapt)
            for index, rows in enumerate(tested)
        ]
        return folds, fold_of, stretch_of

    def _by_stretches(
        self, train: np.ndarray, test: np.ndarray, strata: np.ndarray, repeat: int
    ) -> tuple[list[Fold], np.ndarray, np.ndarray | None]:
        """Both sides are dealt together, and a fold is not trained on its own stretches."""
        rows, test = self.order[np.isin(self.order, [*train, *test])], np.sort(test)
        wanted = stretches.count_for(len(rows)) if self.cv.folds == "loo" else self.cv.folds
        fold_of, stretch_of = self.dealt(
            rows, strata, self.most_folds(wanted, test, strata), repeat
        )
        folds = [
            Fold(train[fold_of[train] != dealt], test[fold_of[test] == dealt], index)
            for index, dealt in enumerate(np.unique(fold_of[test]))
        ]
        fold_of[test] = codes_of(fold_of[test])
        return folds, fold_of, stretch_of

    def check_sizes(self) -> None:
        """The number of folds adapts to the test trials, so none is too many."""
        self.census.require_cells(self.train, 1, " in `train`")
        self.census.require_cells(self.test, 1, " in `test`")


def _reverses_confound(target: Target, trains: np.ndarray, tests: np.ndarray) -> bool:
    """Whether a context has one class in training and another in the test, as on error trials.

    Nothing can be balanced then, and nothing need be: the context can only lower the score.
    """
    if target.contexts is None:
        return False
    cells = target.cells(target.strata)
    has_one_class = (
        len(np.unique(cells[side])) == len(np.unique(target.contexts[side]))
        for side in (trains, tests)
    )
    is_in_both = set(target.contexts[trains]) == set(target.contexts[tests])
    return all(has_one_class) and is_in_both and not np.isin(cells[tests], cells[trains]).any()
