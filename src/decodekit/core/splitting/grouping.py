"""Which trials are never split between folds: the spec's `group_by`, or blocks of one label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from decodekit.core.data.columns import cleaned, column, is_ragged, spelled
from decodekit.errors import DecodekitError
from decodekit.numerics.classes import codes_of

ANY_CONDITION = "any condition"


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
        groups = crossed(
            groups, pd.factorize(_filled(column(table, name, "group_by"), "group_by"))[0]
        )
    return groups


def conditions_of(table: pd.DataFrame, names: Sequence[str], key: str) -> pd.DataFrame:
    """These columns, each with one value in every trial. Errors point at `key`."""
    columns = {name: column(table, name, key).reset_index(drop=True) for name in names}
    for name, values in columns.items():
        if is_ragged(values):
            raise DecodekitError(f"column {name!r} holds several values per trial", key=key)
    filled = {name: _filled(cleaned(values), key) for name, values in columns.items()}
    return pd.DataFrame(filled, index=pd.RangeIndex(len(table)))


def in_words(conditions: pd.DataFrame) -> np.ndarray:
    """Each trial's, such as "side=left, contrast=0.5"."""
    if conditions.columns.empty:
        return np.full(len(conditions), ANY_CONDITION)
    codes = crossed(*(by_first_appearance(values.to_numpy()) for _, values in conditions.items()))
    distinct = conditions.iloc[np.unique(codes, return_index=True)[1]].to_dict("records")
    return np.array([", ".join(f"{k}={spelled(v)}" for k, v in c.items()) for c in distinct])[codes]


def _filled(values: pd.Series, key: str) -> pd.Series:
    if count := values.isna().sum():
        message = f"column {values.name!r} is blank in {count} trials; filter them out"
        raise DecodekitError(message, key=key)
    return values


def by_first_appearance(values: np.ndarray) -> np.ndarray:
    """A number from 0 for each distinct value, in the order in which they first occur."""
    return pd.factorize(values)[0]
