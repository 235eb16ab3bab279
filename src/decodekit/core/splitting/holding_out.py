"""Training on all conditions but one, and testing on that, for each in turn."""

import numpy as np

from decodekit.core.splitting.basis import Basis
from decodekit.core.splitting.folds import Fold, Split
from decodekit.core.splitting.grouping import crossed
from decodekit.core.splitting.splitter import Splitter
from decodekit.errors import Unsuitable


class HoldOutSplitter(Splitter):
    """One fit for each condition; or for each fold of it, if other conditions could give it away.

    They could if a group spans conditions, or if labels are clustered in time. A condition's trials
    are dealt into folds either way, for their spread.
    """

    def __init__(self, basis: Basis, conditions: np.ndarray) -> None:
        super().__init__(basis)
        self.conditions = conditions
        if len(np.unique(conditions[self.rows])) < 2:
            raise Unsuitable("there is only one condition, so none can be held out")
        if self.cv.calibration:
            raise Unsuitable("a `cv.calibration` share would hold trials of the held-out condition")
        groups_span = self.grouping.groups is not None and (
            self.grouping.strata_of_groups(self.rows, conditions) is None
        )
        self.could_leak = groups_span or self.schedule.is_clustered

    def split(self, strata: np.ndarray, repeat: int, kept: np.ndarray | None = None) -> Split:
        """Its nulls refit nothing, so `kept` is never given."""
        _, rows = self.calibration_and_rest(self.pool, strata, repeat)
        fold_of, stretch_of = self.dealt(rows, strata, self._n_folds(rows, strata), repeat)
        rows = np.sort(rows)
        conditions, dealt = self.conditions[rows], fold_of[rows]
        fold_of[rows] = crossed(conditions, dealt)
        fit_of, folds = crossed(conditions, dealt * self.could_leak), []
        for index, first in enumerate(np.unique(fit_of, return_index=True)[1]):
            trains = conditions != conditions[first]
            if self.could_leak:
                trains &= dealt != dealt[first]
            fold = Fold(rows[trains], rows[fit_of == index], index)
            folds.append(self.trimmed(fold, rows, strata, repeat))
        return Split(tuple(folds), fold_of, None, repeat, stretch_of)
