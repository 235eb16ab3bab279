"""When trials were recorded, as far as that is known."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from decodekit.core.data.trials import Trials

# Windows that merely touch do not overlap, whatever the rounding of their onsets.
TOUCHING = 1e-6


@dataclass(frozen=True, eq=False)
class Timeline:
    onsets: np.ndarray | None  # in seconds
    span: float  # of a trial's window, in seconds
    is_ordered: bool  # the order of recording is known: by the onsets, or else by the rows

    @classmethod
    def of(cls, trials: Trials) -> Self:
        is_ordered = trials.ordered or trials.onsets is not None
        return cls(trials.onsets, trials.stop - trials.start, is_ordered)

    def in_order(self, rows: np.ndarray) -> np.ndarray:
        if self.onsets is None:
            return rows
        return rows[np.argsort(self.onsets[rows], kind="stable")]

    def apart(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Those of `train` whose window overlaps no test trial's in the recording."""
        if self.onsets is None or not self.span:
            return train
        tested, reach = np.sort(self.onsets[test]), self.span * (1 - TOUCHING)
        first_near = np.searchsorted(tested, self.onsets[train] - reach)
        first_after = np.searchsorted(tested, self.onsets[train] + reach, side="right")
        return train[first_near == first_after]
