"""What a reader of the results should know about the folds and the null."""

import numpy as np

from decodekit.core.splitting.folds import Fold
from decodekit.core.splitting.nulls import exchange_for
from decodekit.core.splitting.splitter import Splitter

FOLDS_LOOKED_AT = 20
FEW_LABELINGS = 100
IF_UNORDERED = "If the stored order is not that of the recording, set `dataset.ordered: false`."


def notes_on(splitter: Splitter) -> list[str]:
    grouping, folds, notes = splitter.grouping, splitter.splits[0].folds, _on_order(splitter)
    if grouping.groups is not None and 1 < len(folds) != splitter.cv.folds:
        unit = "runs" if grouping.in_runs else "groups"
        notes.append(f"Whole {unit} are held out, in {len(folds)} folds.")
    if splitter.target.contexts is not None and splitter.rebalances(splitter.splits[0]):
        notes.append(_on_cells(splitter))
    if splitter.leaves_stretches_out:
        notes.append("Its neighbours would give one trial away, so `loo` leaves out a stretch.")
    if (count := len(splitter.splits)) < splitter.cv.repeats:
        notes.append(f"Only {count} of the repeats differ in their folds, and were run.")
    if splitter.pace:
        own = " (the time in which the target forgets its value)" * (splitter.cv.gap is None)
        notes.append(
            f"Folds are contiguous, and {splitter.pace.gap_in_words}{own} on each side of a test "
            "are left out of training."
        )
    elif splitter.timeline.onsets is not None and (
        lost := np.mean([_n_overlapping(splitter, fold) for fold in folds[:FOLDS_LOOKED_AT]])
    ):
        near = f"lies within {splitter.cv.gap:g} s of" if splitter.cv.gap else "overlaps"
        notes.append(
            f"Training trials whose window {near} a test trial's are left out of that fold "
            f"({lost:.1f} per fold on average)."
        )
    return notes


def notes_on_null(splitter: Splitter, count: int) -> list[str]:
    if splitter.shifts:
        return []
    log_labelings = exchange_for(splitter, splitter.splits[0], count).log_labelings
    if log_labelings > np.log(FEW_LABELINGS):
        return []
    n = round(np.exp(log_labelings))
    note = f"The design allows only {n} permutations, so p cannot fall much below {1 / n:.2g}."
    return [f"{note} {IF_UNORDERED}" if splitter.schedule.has_time else note]


def _on_cells(splitter: Splitter) -> str:
    cells = splitter.target.cells(splitter.strata)[splitter.rows]
    sizes, folds = np.unique(cells, return_counts=True)[1], splitter.splits[0].folds
    trained = round(np.mean([len(fold.train) for fold in folds]))
    return (
        f"Cells have {sizes.min()} to {sizes.max()} trials and count equally, so each of "
        f"{len(folds)} fits is trained on about {trained} of the {len(cells)}."
    )


def _on_order(splitter: Splitter) -> list[str]:
    notes = []
    if splitter.grouping.in_runs:
        notes.append(
            "Labels come in runs, so folds hold whole, contiguous runs and not shuffled trials. "
            f"Name the blocks with `cv.group_by`. {IF_UNORDERED}"
        )
    if splitter.confound and (splitter.timeline.is_certain or splitter.pace):
        notes.append(f"{splitter.confound}, so slow drift cannot be told from the label.")
    elif splitter.confound:
        notes.append(
            f"{splitter.confound}. If they were recorded so, slow drift cannot be told from the "
            "label, and there is no p value. Say which it is: `dataset.ordered: true` if this is "
            "the order of the recording, or `false` if they were sorted afterwards."
        )
    elif splitter.schedule.is_clustered:
        notes.append(
            "Labels are clustered in time, so drift alone could score above the usual chance. "
            "`chance` is what the decoder scores against the labels of neighbouring trials, "
            "where that is higher."
        )
    return notes


def _n_overlapping(splitter: Splitter, fold: Fold) -> int:
    others = np.setdiff1d(splitter.rows, fold.test)
    return len(others) - len(splitter.timeline.apart(others, fold.test))
