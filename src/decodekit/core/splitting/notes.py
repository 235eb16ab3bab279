"""What a reader of the results should know about the folds."""

import numpy as np

from decodekit.core.splitting.folds import Fold
from decodekit.core.splitting.splitter import Splitter

FOLDS_LOOKED_AT = 20


def notes_on(splitter: Splitter) -> list[str]:
    grouping, folds, notes = splitter.grouping, splitter.splits[0].folds, []
    if grouping.in_runs:
        notes.append(
            "Labels come in runs, so folds are contiguous in time rather than shuffled. "
            "Name the blocks with `cv.group_by`, or force shuffling with `cv.shuffle: true`."
        )
    if grouping.confounded:
        notes.append(f"{grouping.confound(splitter.census.names)}.")
    if grouping.groups is not None and 1 < len(folds) != splitter.cv.folds:
        unit = "runs" if grouping.in_runs else "groups"
        notes.append(f"Whole {unit} are held out, in {len(folds)} folds.")
    if (count := len(splitter.splits)) < splitter.cv.repeats:
        notes.append(f"Only {count} of the repeats differ in their folds, and were run.")
    if splitter.timeline.onsets is not None and (
        lost := np.mean([_n_overlapping(splitter, fold) for fold in folds[:FOLDS_LOOKED_AT]])
    ):
        notes.append(
            "Training trials whose window overlaps a test trial's are left out of that fold "
            f"({lost:.1f} per fold on average)."
        )
    return notes


def _n_overlapping(splitter: Splitter, fold: Fold) -> int:
    others = np.setdiff1d(splitter.rows, fold.test)
    return len(others) - len(splitter.timeline.apart(others, fold.test))
