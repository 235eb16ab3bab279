"""The contract of a dataset plugin: what it is asked for, and what it may return."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, PositiveFloat

from decodekit.core.info import Kind
from decodekit.core.parameters import STRICT
from decodekit.core.trials import Trials, exclusions
from decodekit.core.units import Duration, Seconds


class Request(BaseModel):
    """The keys that mean the same for every dataset. Core applies them after `Dataset.load`.

    label: the column to decode, or a list of columns to cross.
    window: seconds from the aligning event, half-open.
    bin: the bin width; by default the file's own.
    trials, channels: filters, from a column to a value, a list, or {min:, max:}.
    channel_table: a CSV file with more channel columns.
    period: labels are angles that repeat after this much.
    kind: counts are rebinned by sum, continuous data by mean.
    """

    model_config = STRICT

    label: str | list[str] | None = None
    window: tuple[Seconds, Seconds] | None = None
    bin: Duration | None = None
    trials: dict[str, Any] = {}
    channels: dict[str, Any] = {}
    channel_table: Path | None = None
    period: PositiveFloat | None = None
    kind: Kind | None = None


@dataclass(kw_only=True, eq=False)
class Recording:
    """Data on the recording's own clock, with the events around which core cuts trials."""

    events: np.ndarray  # seconds, one per row of `table`; NaN excludes the trial
    table: pd.DataFrame
    channels: pd.DataFrame
    labels: np.ndarray | None = None  # used when the request names no `label`
    window: tuple[float, float] | None = None  # used when the request gives none
    period: float | None = None
    invalid: np.ndarray | None = None  # n x 2; a trial whose window touches one is excluded
    shared_clock: bool = True  # False if `events` were made up, and say nothing of time order
    subject: str | None = None
    excluded: pd.DataFrame = field(default_factory=exclusions)
    notes: tuple[str, ...] = ()


@dataclass(kw_only=True, eq=False)
class Spikes(Recording):
    """Spike times. `trains[i]` is read only if channel i passes the request's filter."""

    trains: Sequence[np.ndarray]
    observed: Sequence[np.ndarray] | None = None  # per channel, n x 2: when it was recorded
    bin: float | None = None  # used when the request gives none


@dataclass(kw_only=True, eq=False)
class Signal(Recording):
    """A sampled signal. `read(first, stop)` returns channels x samples, only where trials lie."""

    read: Callable[[int, int], np.ndarray]
    n_samples: int
    dt: float
    kind: Kind | None = None
    start: float = 0.0  # the left edge of the first sample
    timestamps: np.ndarray | None = None  # instead of `start`, where the clock has gaps


@dataclass
class Description:
    """What `decodekit inspect` says about a file."""

    lines: list[str]
    keys: dict[str, Any]  # the starter spec's dataset keys, without `type` and `path`
    todo: list[str] = field(default_factory=list)  # what the user must check or fill in


class Dataset:
    """Reads one file layout, or simulates. The constructor's parameters are the spec's keys.

    A parameter called `path` is resolved against the spec's folder, and may be a glob.
    """

    simulated: ClassVar[bool] = False
    citation: ClassVar[str] = ""

    def load(self, request: Request) -> Trials | Spikes | Signal:
        """Return the data. The request may be used to read less, but need not be applied."""
        raise NotImplementedError

    def memory(self, request: Request) -> int:
        """The bytes that `load` needs at its peak, if that is known. Too many are refused."""
        return 0

    def members(self) -> dict[str, Self]:
        """The separate datasets that this entry stands for, by name; empty if it is one."""
        return {}

    @classmethod
    def recognises(cls, path: Path) -> bool:
        """Whether this file or folder has this plugin's layout. `inspect` asks every plugin.

        Look at names and headers only. A `DecodekitError` counts as "no".
        """
        return False

    @classmethod
    def describe(cls, path: Path) -> Description:
        """What a recognised file holds. By default it is loaded, with no other key, and listed."""
        from decodekit.core.data.description import describe_source

        dataset = cls(path=path)  # type: ignore[call-arg]
        first = next(iter(dataset.members().values()), dataset)
        return describe_source(first.load(Request()))
