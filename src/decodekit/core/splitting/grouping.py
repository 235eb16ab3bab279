"""Which trials are never split between folds: the spec's `group_by`, or blocks of one label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from decodekit.core.data.columns import column
from decodekit.errors import DecodekitError
from decodekit.numerics.classes import codes_of


@dataclass(frozen=True, eq=False)
class Grouping:
    groups: np.ndarray | None = None  # one per trial; runs are numbered in time order
    in_runs: bool = False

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


def by_first_appearance(values: np.ndarray) -> np.ndarray:
    """A number from 0 for each distinct value, in the order in which they first occur."""
    return pd.factorize(values)[0]
