"""What a stage may know about its input, beyond the array."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from decodekit.core.data.channel_units import unit_gains

Kind = Literal["counts", "continuous"]
# A class for each trial, numbers for each trial, or numbers for each bin.
TargetKind = Literal["classes", "values", "series"]


@dataclass(frozen=True, eq=False)
class Info:
    """Describes the trials x channels x time array that a stage receives.

    Outside a run only `channels` and `n_bins` are known, unless the caller passes an `Info`.
    """

    bin: float | None = None
    times: np.ndarray | None = None  # left edge of each bin, in seconds
    channels: pd.DataFrame | None = None  # indexed by channel id
    groups: np.ndarray | None = None  # one per trial: never split a group for validation
    period: float | None = None
    kind: Kind | None = None
    n_bins: int = 1
    signed: bool | None = None  # whether values may be negative
    simultaneous: bool = True
    device: str = "cpu"
    classes: np.ndarray | None = None  # of the whole dataset, whichever of them this fit sees
    target: TargetKind = "classes"
    n_outputs: int = 1  # of a continuous target, those that vary
    starts: np.ndarray | None = None  # of a series, whose rows are bins: where each segment begins

    @property
    def n_channels(self) -> int:
        return 0 if self.channels is None else len(self.channels)

    def unit_gains(self, X: np.ndarray) -> np.ndarray | None:
        """Factors, channels x 1, that bring `X`'s units to one size; None if it has only one."""
        return None if self.kind == "counts" else unit_gains(X, self.channels)


def numbered_channels(count: int) -> pd.DataFrame:
    """The channel table of an array that has none."""
    return pd.DataFrame(index=pd.RangeIndex(count, name="channel"))


def feature_table(count: int) -> pd.DataFrame:
    """The channel table of a stage's output whose rows are not the recorded channels."""
    return pd.DataFrame(index=_feature_names(count).copy())


@lru_cache(maxsize=8)  # every fold asks for the same names
def _feature_names(count: int) -> pd.Index:
    return pd.Index([f"feature {number}" for number in range(count)])
