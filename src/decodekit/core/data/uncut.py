"""Data that is not cut into trials yet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.data.behaviour import Behaviour
from decodekit.core.data.info import Kind
from decodekit.core.data.trials import exclusion_table


@dataclass(kw_only=True, eq=False)
class Uncut:
    """Data on the recording's own clock, with the events around which core cuts trials."""

    # In seconds, one per row of `table`; NaN excludes the trial. A recording may have none.
    events: np.ndarray = field(default_factory=lambda: np.empty(0))
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    channels: pd.DataFrame
    # Reads the series of a name, as a target or for a filter; raises an error if there is none.
    behaviour: Callable[[str], Behaviour] | None = None
    labels: np.ndarray | None = None  # used when the request names no `label`
    window: tuple[float, float] | None = None  # used when the request gives none
    period: float | None = None
    invalid: np.ndarray | None = None  # n x 2; a trial whose window touches one is excluded
    shared_clock: bool = True  # False if `events` were made up, and say nothing of time order
    subject: str | None = None
    excluded: Any = ()  # as in `Trials`
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.excluded = exclusion_table(self.excluded)


@dataclass(kw_only=True, eq=False)
class Spikes(Uncut):
    """Spike times. `trains[i]` is read only if channel i passes the request's filter."""

    trains: Sequence[np.ndarray]
    observed: Sequence[np.ndarray] | None = None  # per channel, n x 2: when it was recorded
    bin: float | None = None  # used when the request gives none


@dataclass(kw_only=True, eq=False)
class Signal(Uncut):
    """A sampled signal. `read(first, stop)` returns channels x samples, only where trials lie."""

    read: Callable[[int, int], np.ndarray]
    n_samples: int
    dt: float
    kind: Kind | None = None
    start: float = 0.0  # the left edge of the first sample
    timestamps: np.ndarray | None = None  # instead of `start`, where the clock has gaps
