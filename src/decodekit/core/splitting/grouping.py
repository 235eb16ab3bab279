"""Which trials belong together: the spec's `group_by`, or else runs of equal labels."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from decodekit.core.data.columns import column
from decodekit.errors import DecodekitError, listing
from decodekit.numerics.classes import codes_of

# Labels are in runs when they change this many standard errors less often than shuffled ones.
RUNS_Z = 3.0
MOST_PIECES = 10  # of a class's only run, under leave-one-out


@dataclass(frozen=True, eq=False)
class Grouping:
    groups: np.ndarray | None = None  # one per trial; runs are numbered in time order
    in_runs: bool = False
    # Strata that are one single run. It is cut into pieces, so drift can pass for the label.
    confounded: list[int] = field(default_factory=list)

    def units(self, rows: np.ndarray) -> np.ndarray:
        """For each of `rows`, from 0, what it moves with: its group, or itself alone."""
        return np.arange(len(rows)) if self.groups is None else codes_of(self.groups[rows])

    def strata_of_groups(self, rows: np.ndarray, strata: np.ndarray) -> np.ndarray | None:
        """Each group's stratum, if there are groups among `rows` and none holds two."""
        return None if self.groups is None else group_strata(strata[rows], self.units(rows))

    def shared_with(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Which of `rows` are in a group with one of `others`."""
        if self.groups is None:
            return np.zeros(len(rows), bool)
        return np.isin(self.groups[rows], self.groups[others])

    def confound(self, names: np.ndarray) -> str:
        return (
            f"Class {listing(names[self.confounded])} was recorded in one single run, "
            "so slow drift cannot be told from it"
        )


def by_runs(strata: np.ndarray, order: np.ndarray, n_folds: int | Literal["loo"]) -> Grouping:
    """Each run is a group, if the rows `order`, which are in time order, come in runs."""
    sequence = strata[order]
    if not _comes_in_runs(sequence):
        return Grouping()
    starts = np.concatenate([[True], sequence[1:] != sequence[:-1]])
    n_runs = np.bincount(sequence[starts])
    confounded = np.flatnonzero(n_runs == 1).tolist()
    n_pieces = n_runs[n_runs > 1].min(initial=MOST_PIECES if n_folds == "loo" else n_folds)
    for stratum in confounded:
        run = np.flatnonzero(sequence == stratum)
        starts[run[np.arange(n_pieces) * len(run) // n_pieces]] = True
    groups = np.zeros(len(strata), int)
    groups[order] = np.cumsum(starts) - 1
    return Grouping(groups, True, confounded)


def group_strata(strata: np.ndarray, groups: np.ndarray) -> np.ndarray | None:
    """Each group's stratum, if no group holds two. `groups` must count from 0 without gaps."""
    of_group = np.zeros(groups.max() + 1, strata.dtype)
    of_group[groups] = strata
    return of_group if (of_group[groups] == strata).all() else None


def crossed(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """A number from 0 for each combination of the arrays' values."""
    cells = codes_of(first)
    for values in map(codes_of, others):
        cells = codes_of(cells * (values.max() + 1) + values)
    return cells


def _comes_in_runs(strata: np.ndarray) -> bool:
    n, sizes = len(strata), np.bincount(strata)
    change = 1 - (sizes * (sizes - 1)).sum() / max(1, n * (n - 1))
    spread = np.sqrt((n - 1) * change * (1 - change))
    return bool((strata[1:] != strata[:-1]).sum() < (n - 1) * change - RUNS_Z * spread)


def named_groups(table: pd.DataFrame, names: str | list[str]) -> np.ndarray:
    """Each trial's group, by the columns of `group_by`."""
    groups = np.zeros(len(table), int)
    for name in [names] if isinstance(names, str) else names:
        values = pd.factorize(column(table, name, "group_by"))[0]
        if (values < 0).any():
            message = f"column {name!r} is blank in {(values < 0).sum()} trials; filter them out"
            raise DecodekitError(message, key="group_by")
        groups = crossed(groups, values)
    return groups
