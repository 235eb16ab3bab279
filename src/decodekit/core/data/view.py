"""Some trials and channels of a large array, without the copy that indexing would make."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np


def as_float(X: np.ndarray) -> np.ndarray:
    """`X` in the smallest float type that holds it; not copied if it is one already.

    It is in C order, since the rounding of sums would otherwise depend on how it was stored.
    """
    return np.asarray(X, dtype=np.result_type(X.dtype, np.float32), order="C")


@dataclass(frozen=True, eq=False)
class TrialView:
    """Reads as `data[rows][:, channels]` in floats, one index along the trials at a time."""

    data: np.ndarray
    rows: np.ndarray
    channels: np.ndarray | None = None
    ndim = 3

    @property
    def shape(self) -> tuple[int, int, int]:
        n_channels = self.data.shape[1] if self.channels is None else len(self.channels)
        return len(self.rows), n_channels, self.data.shape[2]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, trials: int | slice | np.ndarray) -> np.ndarray:
        rows = self.rows[trials]
        if self.channels is None:
            return as_float(self.data[rows])
        return as_float(self.data[rows[..., None], self.channels])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype=dtype)

    def among(self, positions: np.ndarray) -> "TrialView":
        """The view of these trials, counted within this view."""
        return replace(self, rows=self.rows[positions])

    def stored(self) -> np.ndarray:
        """In the type of `data`, and without a copy if it is an unbroken piece of that."""
        is_unbroken = (np.diff(self.rows) == 1).all()
        trials = (
            self.data[self.rows[0] : self.rows[-1] + 1] if is_unbroken else self.data[self.rows]
        )
        return trials if self.channels is None else trials[:, self.channels]

    def keep(self, channels: np.ndarray) -> "TrialView":
        """The view of these channels, counted within this view."""
        return replace(
            self, channels=channels if self.channels is None else self.channels[channels]
        )
