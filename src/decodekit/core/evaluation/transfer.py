"""Training on one condition and testing on another."""

from dataclasses import replace
from typing import Any

import numpy as np

from decodekit.core.evaluation.folds import NEVER_TESTED, UNUSED, Split
from decodekit.core.evaluation.splits import Splitter
from decodekit.core.study import Study
from decodekit.errors import Unsuitable, listing


class TransferSplitter(Splitter):
    """One fit on the `train` trials; or, if groups lie on both sides, one for each fold of groups.

    The `test` trials are dealt into folds either way, for their spread and for refitting offsets.
    """

    def __init__(self, study: Study, train: dict[str, Any], test: dict[str, Any], adapt: bool):
        trains, tests = study.matching(train, "train"), study.matching(test, "test")
        if shared := (trains & tests).sum():
            raise Unsuitable(
                f"`train` and `test` share {shared} trials, and must not overlap; "
                "use `score` to decode within one condition",
                key="test",
            )
        rows = np.flatnonzero(trains | tests)
        super().__init__(study.trials, study.codes, study.cv, study.seed, rows)
        self.train, self.test = self.order[trains[self.order]], self.order[tests[self.order]]
        self.sides, self.adapt = trains + 2 * tests, adapt
        if len(odd := np.setxor1d(self.codes[self.train], self.codes[self.test])):
            raise Unsuitable(
                f"class {listing(self.classes[odd])} is in only one of `train`, `test`"
            )
        if self.wanted.sum() < 2:
            raise Unsuitable("`train` and `test` hold only one class")
        self.groups_span = self._in_groups_of(self.train, self.test).any()
        if self.groups_span and adapt:
            raise Unsuitable(
                "`adapt` needs groups (or runs) that lie wholly in `train` or in `test`"
            )

    def split(self, codes: np.ndarray, repeat: int) -> Split:
        fold_of = np.full(len(codes), UNUSED)
        calibration, train = self.calibration_and_rest(self.train, codes, repeat, fold_of)
        test, train = self.test, np.sort(train)
        if calibration is not None:
            test = test[~self._in_groups_of(test, calibration)]
            calibration = self.apart(calibration, test)
        n_folds = len(test) if self.cv.folds == "loo" else self.fitting(self.cv.folds, test, codes)
        fold_of[test] = self.assign(test, codes, n_folds, repeat)
        within_test = self.folds(fold_of, codes, repeat)
        tested = [fold.test for fold in within_test] if self.groups_span else [np.sort(test)]
        folds = [
            self.fold(train, ~self._in_groups_of(train, rows), rows, codes, (repeat, index))
            for index, rows in enumerate(tested)
        ]
        fold_of[train] = NEVER_TESTED
        folds[0] = replace(folds[0], adapt=within_test if self.adapt else ())
        return Split(tuple(folds), fold_of, calibration, repeat)

    def check_sizes(self) -> None:
        """The number of folds adapts to the test trials, so none is too many."""

    def _in_groups_of(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        if self.groups is None:
            return np.zeros(len(rows), bool)
        return np.isin(self.groups[rows], self.groups[others])
