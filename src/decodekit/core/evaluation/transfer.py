"""Training on one condition and testing on another."""

from dataclasses import replace
from typing import Any

import numpy as np

from decodekit.core.data.columns import matching
from decodekit.core.evaluation.splits import (
    CALIBRATION,
    NEVER_TESTED,
    UNUSED,
    Fold,
    Split,
    Splitter,
)
from decodekit.core.study import Study
from decodekit.errors import Unsuitable, listing


class TransferSplitter(Splitter):
    """One fit on the `train` trials. The `test` trials are dealt into folds for their spread, and
    for cross-validating refitted offsets."""

    def __init__(self, study: Study, train: dict[str, Any], test: dict[str, Any], adapt: bool):
        super().__init__(study.trials, study.codes, study.cv, study.seed)
        table = study.trials.table
        table = table if "label" in table else table.assign(label=study.trials.labels)
        self.train, self.test = (
            self.order[np.asarray(matching(table, filters, key))[self.order]]
            for key, filters in (("train", train), ("test", test))
        )
        self.adapt = adapt
        if shared := len(np.intersect1d(self.train, self.test)):
            raise Unsuitable(
                f"`train` and `test` share {shared} trials, and must not overlap; "
                "use `score` to decode within one condition",
                key="test",
            )
        if len(odd := np.setxor1d(self.codes[self.train], self.codes[self.test])):
            raise Unsuitable(
                f"class {listing(self.classes[odd])} is in only one of `train`, `test`"
            )
        if self.wanted.sum() < 2:
            raise Unsuitable("`train` and `test` hold only one class")

    @property
    def wanted(self) -> np.ndarray:
        return np.bincount(self.codes[self.test], minlength=len(self.classes)) > 0

    def split(self, codes: np.ndarray, repeat: int) -> Split:
        fold_of, train, calibration = (
            np.full(len(codes), UNUSED),
            self.drawn(self.train, codes, repeat),
            None,
        )
        if self.cv.calibration:
            calibration, train = self.set_aside(train, codes, self.cv.calibration, repeat)
            calibration = self.apart(calibration, self.test)
            fold_of[calibration] = CALIBRATION
        sizes = np.bincount(codes[self.test])
        n_folds = len(self.test)
        if self.cv.folds != "loo" and sizes.max() > 1:
            n_folds = min(self.cv.folds, max(2, sizes[sizes > 0].min()))
        fold_of[self.test] = self.assign(self.test, codes, n_folds, repeat)
        within_test: tuple[Fold, ...] = self.folds(fold_of, codes, repeat) if self.adapt else ()
        fold = self.fold(np.sort(train), np.sort(self.test), codes, 0, repeat)
        fold_of[fold.train] = NEVER_TESTED
        return Split((replace(fold, adapt=within_test),), fold_of, calibration, repeat)

    def notes(self) -> list[str]:
        return []

    def _check_sizes(self) -> None:
        """The number of folds adapts to the test trials, so none is too many."""
