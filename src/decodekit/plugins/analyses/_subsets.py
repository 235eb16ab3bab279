"""Moves between a study and some of its trials. `rows` are their sorted positions."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from decodekit.core.evaluation.splits import UNUSED, Fold, Split, Splitter
from decodekit.core.study import Study


def study_of(study: Study, rows: np.ndarray) -> Study:
    trials = study.trials
    some = replace(
        trials,
        data=trials.data[rows],
        labels=trials.labels[rows],
        table=trials.table.iloc[rows],
        onsets=None if trials.onsets is None else trials.onsets[rows],
    )
    return replace(study, trials=some)


def narrowed(split: Split, rows: np.ndarray) -> Split:
    """The same split of `rows` alone, numbered among themselves."""
    return _renumbered(split, lambda some: np.flatnonzero(np.isin(rows, some)), split.fold_of[rows])


class SubsetSplitter(Splitter):
    """The folds that `rows` would get as a dataset of their own. Other trials are unused."""

    def __init__(self, study: Study, rows: np.ndarray) -> None:
        super().__init__(study.trials, study.codes, study.cv, study.seed)
        # Folds depend on the number of bins, but on no channel's values.
        one_channel = replace(
            study.trials, data=study.trials.data[:, :1], channels=study.trials.channels[:1]
        )
        self.rows, self.own = rows, study_of(replace(study, trials=one_channel), rows).splitter

    @cached_property
    def splits(self) -> list[Split]:
        splits = []
        for split in self.own.splits:
            fold_of = np.full(len(self.codes), UNUSED)
            fold_of[self.rows] = split.fold_of
            splits.append(_renumbered(split, self.rows.take, fold_of))
        return splits

    @property
    def wanted(self) -> np.ndarray:
        return np.bincount(self.codes[self.rows], minlength=len(self.classes)) > 0

    def notes(self) -> list[str]:
        return self.own.notes()


def _renumbered(
    split: Split, anew: Callable[[np.ndarray], np.ndarray], fold_of: np.ndarray
) -> Split:
    def moved(folds: tuple[Fold, ...]) -> tuple[Fold, ...]:
        return tuple(
            replace(fold, train=anew(fold.train), test=test, adapt=moved(fold.adapt))
            for fold in folds
            if len(test := anew(fold.test))
        )

    calibration = None if split.calibration is None else anew(split.calibration)
    return replace(split, folds=moved(split.folds), fold_of=fold_of, calibration=calibration)
