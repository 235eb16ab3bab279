"""Training on one condition and testing on another."""

from dataclasses import replace

import numpy as np

from decodekit.core.data.targets import Target
from decodekit.core.data.trials import Trials
from decodekit.core.splitting.cv import Cv
from decodekit.core.splitting.folds import CALIBRATION, NEVER_TESTED, Fold, Split
from decodekit.core.splitting.splitter import Splitter
from decodekit.errors import Unsuitable, listing


class TransferSplitter(Splitter):
    """One fit on the `trains` trials; or, if groups lie on both sides, one for each fold of groups.

    The `tests` trials are dealt into folds either way, for their spread and for refitting offsets.
    """

    def __init__(
        self,
        trials: Trials,
        target: Target,
        cv: Cv,
        seed: int,
        *,
        trains: np.ndarray,
        tests: np.ndarray,
        adapt: bool,
    ) -> None:
        if shared := (trains & tests).sum():
            raise Unsuitable(
                f"`train` and `test` share {shared} trials, and must not overlap; "
                "to decode within one condition, use `dataset.trials`",
                key="test",
            )
        super().__init__(trials, target, cv, seed, np.flatnonzero(trains | tests))
        self.train, self.test = self.order[trains[self.order]], self.order[tests[self.order]]
        self.trains_only, self.adapt = trains, adapt
        if len(odd := np.setxor1d(self.strata[self.train], self.strata[self.test])):
            names = listing(self.census.names[odd])
            raise Unsuitable(f"class {names} is in only one of `train`, `test`")
        if self.census.is_present.sum() < 2:
            raise Unsuitable("`train` and `test` hold only one class")
        self.groups_span = self.grouping.shared_with(self.train, self.test).any()
        if self.groups_span and adapt:
            raise Unsuitable(
                "`adapt` needs groups (or runs) that lie wholly in `train` or in `test`"
            )

    def split(self, strata: np.ndarray, repeat: int) -> Split:
        aside, train = self.calibration_and_rest(self.train, strata, repeat)
        test, train, calibration = self.test, np.sort(train), None
        if aside is not None:
            test = test[~self.grouping.shared_with(test, aside)]
            calibration = self.timeline.apart(aside, test)
        n_folds = (
            len(test) if self.cv.folds == "loo" else self.most_folds(self.cv.folds, test, strata)
        )
        fold_of = self.dealt(test, strata, n_folds, repeat)
        within_test = self.folds(fold_of, strata, repeat)
        tested = [fold.test for fold in within_test] if self.groups_span else [np.sort(test)]
        folds = []
        for index, rows in enumerate(tested):
            fold = Fold(train[~self.grouping.shared_with(train, rows)], rows, index)
            folds.append(self.trimmed(fold, train, strata, repeat))
        if self.adapt:
            folds[0] = replace(folds[0], adapt=within_test)
        fold_of[train] = NEVER_TESTED
        if aside is not None:
            fold_of[aside] = CALIBRATION
        return Split(tuple(folds), fold_of, calibration, repeat)

    def check_sizes(self) -> None:
        """The number of folds adapts to the test trials, so none is too many."""
