"""How the labels follow each other in time, and so what can count as one observation."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np

from decodekit.core.splitting import stretches
from decodekit.core.splitting.grouping import Grouping, by_first_appearance, crossed, group_strata

# Labels come in blocks if three runs in four are this long. Folds and nulls are safe either way,
# but single trials cannot trade labels with their neighbours within a block.
SHORTEST_BLOCK = 3
MOST_PIECES = 10  # of a class's only run, under leave-one-out


@dataclass(frozen=True, eq=False)
class Schedule:
    """Of the trials `order`. A unit is a block, a group with one label, or else one trial.

    units: of each of `order`, numbered in that order.
    sequence: the stratum of each unit.
    groups: of each unit, if `group_by` gives groups that hold units of several strata.
    confounded: the strata that are one single run, so that drift can pass for them.
    """

    order: np.ndarray
    units: np.ndarray
    sequence: np.ndarray
    groups: np.ndarray | None
    has_time: bool
    in_blocks: bool = False
    confounded: list[int] = field(default_factory=list)

    @classmethod
    def of(
        cls, strata: np.ndarray, order: np.ndarray, named: np.ndarray | None, *, has_time: bool
    ) -> Self:
        """`named` are the groups of `group_by`. Without `has_time`, the order means nothing."""
        labels, units = strata[order], np.arange(len(order))
        groups = None if named is None else by_first_appearance(named[order])
        if groups is not None and group_strata(labels, groups) is not None:
            units, groups = groups, None
        sequence = labels[_firsts(units)]
        if not has_time:
            return cls(order, units, sequence, groups, has_time)
        runs = _runs(sequence)
        n_runs = np.bincount(sequence[_firsts(runs)])
        is_sorted = _runs(labels)[-1] + 1 == np.count_nonzero(n_runs) < len(order)
        if groups is not None and _are_blocks(within := _runs(crossed(sequence, groups))):
            runs, groups = within, groups[_firsts(within)]
        elif _are_blocks(runs) or (is_sorted and named is None):
            groups = None
        else:
            confounded = np.flatnonzero(n_runs).tolist() if is_sorted else []
            return cls(order, units, sequence, groups, has_time, confounded=confounded)
        # Where groups are named, luck may well put those of one class side by side.
        confounded = np.flatnonzero(n_runs == 1).tolist() if is_sorted or named is None else []
        return cls(order, runs[units], sequence[_firsts(runs)], groups, has_time, True, confounded)

    @property
    def is_sorted(self) -> bool:
        """By class."""
        return len(self.confounded) == len(np.unique(self.sequence))

    @property
    def has_single_trials(self) -> bool:
        return len(self.sequence) == len(self.units)

    @cached_property
    def clustering(self) -> float:
        return stretches.clustering(self.sequence) if self.has_time else 0.0

    @property
    def is_clustered(self) -> bool:
        """Whether a unit's neighbours in time give away its label."""
        return self.clustering > stretches.CLUSTERED

    def as_runs(self, n_trials: int, n_folds: int | Literal["loo"]) -> Grouping:
        """Each block as a group. A class's only one is cut into pieces, to be tested at all."""
        n_runs, starts = np.bincount(self.sequence), np.diff(self.units, prepend=-1) > 0
        n_pieces = n_runs[n_runs > 1].min(initial=MOST_PIECES if n_folds == "loo" else n_folds)
        for stratum in self.confounded:
            run = np.flatnonzero(self.sequence[self.units] == stratum)
            starts[run[np.arange(n_pieces) * len(run) // n_pieces]] = True
        groups = np.zeros(n_trials, int)
        groups[self.order] = np.cumsum(starts) - 1
        return Grouping(groups, in_runs=True)


def _runs(values: np.ndarray) -> np.ndarray:
    return np.cumsum(np.concatenate([[False], values[1:] != values[:-1]]))


def _firsts(numbers: np.ndarray) -> np.ndarray:
    return np.unique(numbers, return_index=True)[1]


def _are_blocks(runs: np.ndarray) -> bool:
    return bool(np.mean(np.bincount(runs) >= SHORTEST_BLOCK) >= 3 / 4)
