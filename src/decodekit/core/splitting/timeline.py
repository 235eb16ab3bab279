"""When trials were recorded, as far as that is known, and which of them share their data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from decodekit.core.data.copies import originals
from decodekit.core.data.recording import Bins
from decodekit.core.data.targets import Target
from decodekit.core.data.trials import Trials
from decodekit.core.splitting.grouping import crossed

# Windows that merely touch do not overlap, whatever the rounding of their onsets.
TOUCHING = 1e-6


@dataclass(frozen=True, eq=False)
class Timeline:
    onsets: np.ndarray | None  # in seconds
    span: float  # of a trial's window and the gap, in seconds
    is_ordered: bool  # there is an order of recording: that of the onsets, or else of the rows
    is_certain: bool  # the file or the user says so; otherwise it is only taken to be
    originals: np.ndarray | None  # of each trial, if any is a copy
    is_simultaneous: bool
    confound: str = ""  # that of the sessions behind a pseudo-population

    @classmethod
    def of(cls, trials: Trials, target: Target) -> Self:
        is_certain = trials.ordered is not None or trials.onsets is not None
        if isinstance(trials, Bins):  # single bins are often equal, and are no copies
            return cls(trials.onsets, trials.stop, True, True, None, is_simultaneous=True)
        first = originals(trials.data)
        n_distinct = np.count_nonzero(first == np.arange(len(first)))
        # Where each class is one trial over and over, the data is a simulation without noise.
        has_copies = target.strata.max() + 1 < n_distinct < len(first)
        span, copied = trials.stop - trials.start, first if has_copies else None
        return cls(
            trials.onsets,
            span,
            has_order(trials),
            is_certain,
            copied,
            trials.simultaneous,
            trials.confound,
        )

    def in_order(self, rows: np.ndarray) -> np.ndarray:
        return by_onset(rows, self.onsets)

    def each_once(self, rows: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """The sorted `rows` without those that repeat an earlier one's data and stratum."""
        if self.originals is None:
            return rows
        kinds = crossed(self.originals[rows], strata[rows])
        return rows[np.sort(np.unique(kinds, return_index=True)[1])]

    def apart(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Those of `train` that equal no test trial, and whose window overlaps none's."""
        if self.originals is not None:
            train = train[~np.isin(self.originals[train], self.originals[test])]
        if self.onsets is None or not self.span:
            return train
        tested, reach = np.sort(self.onsets[test]), self.span * (1 - TOUCHING)
        first_near = np.searchsorted(tested, self.onsets[train] - reach)
        first_after = np.searchsorted(tested, self.onsets[train] + reach, side="right")
        return train[first_near == first_after]


def has_order(trials: Trials) -> bool:
    """A pseudo-population's trials were put together, and so have no time of their own."""
    return trials.simultaneous if trials.ordered is None else trials.ordered


def by_onset(rows: np.ndarray, onsets: np.ndarray | None) -> np.ndarray:
    return rows if onsets is None else rows[np.argsort(onsets[rows], kind="stable")]
