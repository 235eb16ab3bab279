"""Moves between a study and some of its trials. `rows` are their sorted positions."""

from dataclasses import replace

import numpy as np

from decodekit.core.evaluation.folds import Fold, Split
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

    def anew(some: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(rows, some))

    def moved(folds: tuple[Fold, ...]) -> tuple[Fold, ...]:
        return tuple(
            replace(fold, train=anew(fold.train), test=test, adapt=moved(fold.adapt))
            for fold in folds
            if len(test := anew(fold.test))
        )

    calibration = None if split.calibration is None else anew(split.calibration)
    return Split(moved(split.folds), split.fold_of[rows], calibration, split.repeat)
