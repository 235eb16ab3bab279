"""Which trials belong together: the spec's `group_by`, or else runs of equal labels."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from decodekit.core.data.columns import column
from decodekit.core.spec.cv import Cv
from decodekit.core.trials import Trials
from decodekit.errors import DecodekitError
from decodekit.numerics.classes import codes_of

# Labels are in runs when they change this many standard errors less often than shuffled ones.
RUNS_Z = 3.0
MOST_PIECES = 10  # of a class's only run, under leave-one-out


@dataclass
class Grouping:
    groups: np.ndarray | None = None  # one per trial; runs are numbered in time order
    in_runs: bool = False
    # Classes that are one single run. It is cut into pieces, so drift can pass for the label.
    confounded: list[int] = field(default_factory=list)


def grouping(trials: Trials, codes: np.ndarray, cv: Cv, order: np.ndarray) -> Grouping:
    """`order` lists the rows that take part, in time order as far as it is known."""
    if cv.group_by is not None:
        return Grouping(_named(trials.table, cv.group_by))
    knows_order = trials.ordered or trials.onsets is not None
    if cv.shuffle or not knows_order or not _comes_in_runs(codes[order]):
        return Grouping()
    labels = codes[order]
    starts = np.concatenate([[True], labels[1:] != labels[:-1]])
    runs_per_class = np.bincount(labels[starts])
    confounded = np.flatnonzero(runs_per_class == 1).tolist()
    pieces = runs_per_class[runs_per_class > 1].min(
        initial=MOST_PIECES if cv.folds == "loo" else cv.folds
    )
    for code in confounded:
        run = np.flatnonzero(labels == code)
        starts[run[np.arange(pieces) * len(run) // pieces]] = True
    groups = np.zeros(len(codes), int)
    groups[order] = np.cumsum(starts) - 1
    return Grouping(groups, True, confounded)


def group_labels(codes: np.ndarray, groups: np.ndarray) -> np.ndarray | None:
    """Each group's class, if no group holds two. `groups` must count from 0 without gaps."""
    labels = np.zeros(groups.max() + 1, codes.dtype)
    labels[groups] = codes
    return labels if (labels[groups] == codes).all() else None


def _comes_in_runs(labels: np.ndarray) -> bool:
    n, sizes = len(labels), np.bincount(labels)
    change = 1 - (sizes * (sizes - 1)).sum() / max(1, n * (n - 1))
    spread = np.sqrt((n - 1) * change * (1 - change))
    return bool((labels[1:] != labels[:-1]).sum() < (n - 1) * change - RUNS_Z * spread)


def _named(table: pd.DataFrame, names: str | list[str]) -> np.ndarray:
    groups = np.zeros(len(table), int)
    for name in [names] if isinstance(names, str) else names:
        values, distinct = pd.factorize(column(table, name, "group_by"))
        if (values < 0).any():
            message = f"column {name!r} is blank in {(values < 0).sum()} trials; filter them out"
            raise DecodekitError(message, key="group_by")
        groups = codes_of(groups * len(distinct) + values)
    return groups
