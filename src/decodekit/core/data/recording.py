"""Activity over time, with a target in each bin; and the same as rows for the evaluation loop."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.basics.units import tidy
from decodekit.core.data.behaviour import output_names, unmasked
from decodekit.core.data.info import Info, Kind
from decodekit.core.data.timing import span
from decodekit.core.data.trials import Trials, in_words
from decodekit.errors import DecodekitError
from decodekit.io.binning import GAP
from decodekit.io.intervals import containing
from decodekit.numerics.runs import run_starts


@dataclass(eq=False, repr=False)
class Recording:
    """Population activity that is not cut into trials.

    data: channels x time.
    target: outputs x time, or a vector; NaN where it is not known. Without it, only `predict`.
    bin: the width of a bin, in seconds.
    start: the left edge of the first bin.
    period: the target is angles that repeat after this much.
    segments: pieces between which the recording breaks, so that no history passes from one to the
        next. An id for each bin, or [start, stop] pairs in seconds, outside which no bin is used.
        It becomes an id for each bin: pairs are numbered from 0, and a bin outside has -1.
    table: more columns for each segment, indexed by its id.
    runs: an id for each bin that changes at every further break. It becomes a number for each
        unbroken run of bins, from 0.
    times: the left edge of each bin, in place of `start`. A gap in them is a break.
    outputs: the name of each row of `target`.
    The others are as in `Trials`.
    """

    data: np.ndarray
    target: np.ndarray = None  # type: ignore[assignment]
    _: KW_ONLY
    bin: float
    start: float = 0.0
    period: float | None = None
    segments: Any = None
    table: pd.DataFrame = None
    runs: Any = None
    times: np.ndarray = None  # type: ignore[assignment]
    outputs: tuple[str, ...] = ()
    kind: Kind = None  # type: ignore[assignment]
    channels: pd.DataFrame = None
    simulated: bool = False
    subject: str | None = None
    numbered: bool = None  # type: ignore[assignment]
    excluded: Any = ()
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        data = np.asanyarray(self.data)
        if data.ndim != 2 or data.dtype.kind not in "biuf" or not data.size or self.bin is None:
            raise DecodekitError(
                "a recording is real numbers, channels x time, with a `bin`; "
                f"got shape {data.shape} of {data.dtype}"
            )
        if self.target is not None:
            self.target = _outputs_by_time(self.target, data.shape)
            self.outputs = output_names("target", len(self.target), self.outputs)
        facts = ("bin", "start", "kind", "channels", "numbered", "excluded")
        rows = Trials(data.T, **{name: vars(self)[name] for name in facts})
        vars(self).update({name: vars(rows)[name] for name in facts}, data=rows.data[:, :, 0].T)
        self.times = self._checked_times()
        self.start, self.segments = float(self.times[0]), self._segment_ids()
        self.runs = self._numbered_runs()

    def __len__(self) -> int:
        return self.data.shape[1]

    def __repr__(self) -> str:
        shape = "{} channels x {} bins".format(*self.data.shape)
        facts = {
            "data": f"{shape}, {self.kind}" + ", simulated" * self.simulated,
            "time": f"{span((self.start, self.times[-1] + self.bin))} in bins of {self.bin:g} s",
            "unbroken runs": str(self.runs.max() + 1),
        }
        return in_words(self, facts)

    def _checked_times(self) -> np.ndarray:
        if self.times is None:
            return tidy(self.start + self.bin * np.arange(len(self)))
        times = np.asarray(self.times, float)
        if times.shape != (len(self),) or not (np.diff(times) > 0).all():
            raise DecodekitError(f"times must rise, and be one for each of the {len(self)} bins")
        if len(times) > 1 and not 1 / GAP < (usual := np.median(np.diff(times))) / self.bin < GAP:
            raise DecodekitError(f"times are {usual:g} s apart, but the bin is {self.bin:g} s")
        return times

    def _segment_ids(self) -> np.ndarray:
        ids = np.zeros(len(self), int) if self.segments is None else np.asarray(self.segments)
        if ids.ndim == 2 and ids.shape[1] == 2:
            ids = self._within(ids.astype(float))
        if ids.shape != (len(self),):
            raise DecodekitError(
                f"segments must be an id for each of the {len(self)} bins, or [start, stop] pairs "
                f"in seconds, but have shape {ids.shape}"
            )
        return ids

    def _numbered_runs(self) -> np.ndarray:
        ids, begins = self.segments, np.diff(self.times) > GAP * self.bin
        for given in (ids, *([] if self.runs is None else [np.asarray(self.runs)])):
            begins |= given[1:] != given[:-1]
        is_outside = ids < 0 if ids.dtype.kind == "i" else pd.isna(ids)
        return np.where(is_outside, -1, np.cumsum(np.r_[True, begins] & ~is_outside) - 1)

    def _within(self, spans: np.ndarray) -> np.ndarray:
        centres, whole = self.times + self.bin / 2, (self.start, self.times[-1] + self.bin)
        if spans.min() < whole[0] - self.bin or spans.max() > whole[1] + self.bin:
            raise DecodekitError(
                f"segments are in seconds, and reach {span((spans.min(), spans.max()))}, "
                f"but the recording spans {span(whole)}"
            )
        return containing(centres, spans)


def _outputs_by_time(target: Any, shape: tuple[int, ...]) -> np.ndarray:
    target = unmasked(target)
    if target.dtype.kind not in "biuf" or target.ndim > 2 or target.shape[-1:] != shape[1:]:
        raise DecodekitError(
            f"the data is {shape[0]} channels x {shape[1]} bins, so the target must be numbers, "
            f"outputs x {shape[1]}; it has shape {target.shape} of {target.dtype}. "
            "Time is the last axis of both"
        )
    return np.atleast_2d(target).astype(float)


@dataclass(eq=False, repr=False, kw_only=True)
class Bins(Trials):
    """A series as the evaluation loop takes it: each bin is a row, like a trial of one bin.

    A row whose target is NaN is neither trained on nor tested, but is history for those after it.
    """

    segments: np.ndarray  # of each row: its unbroken run
    within_trials: bool = False  # each segment is a trial

    @property
    def names(self) -> dict[str, np.ndarray]:
        """The columns that say which bin a row is."""
        return {
            name: self.table[name].to_numpy() for name in ["trial"] * self.within_trials + ["time"]
        }

    def info(self, window: slice = slice(None)) -> Info:
        return replace(super().info(window), target="series", starts=run_starts(self.segments))


def as_rows(data: Trials | Recording, *, is_series: bool = False) -> Trials:
    """`Bins`, unless it is trials with no target in each bin, nor any to predict there."""
    shared = ("bin", "kind", "channels", "period", "outputs", "simulated", "subject", "numbered")
    facts = {name: vars(data)[name] for name in (*shared, "excluded", "notes")}
    if isinstance(data, Recording):
        return Bins(
            data.data.T,
            target=None if data.target is None else data.target.T,
            table=_table_of_bins(data),
            onsets=data.times,
            segments=data.runs,
            ordered=True,
            **facts,
        )
    if not (data.has_series or is_series):
        return data
    trial, n_channels = np.arange(len(data)).repeat(data.data.shape[2]), data.data.shape[1]
    times = np.tile(data.times, len(data))
    onsets = data.onsets if data.onsets is not None else end_to_end(data)
    table = data.table.iloc[trial].assign(trial=data.table.index[trial], time=times)
    target: Any = data.target.swapaxes(1, 2).reshape(len(trial), -1) if data.has_series else None
    return Bins(
        data.data.swapaxes(1, 2).reshape(-1, n_channels),
        target=target,
        table=table.reset_index(drop=True),
        onsets=onsets[trial] + times,
        segments=trial,
        within_trials=True,
        ordered=data.ordered,
        simultaneous=data.simultaneous,
        **facts,
    )


def _table_of_bins(recording: Recording) -> pd.DataFrame:
    own = {"time": recording.times, "segment": recording.segments}
    if recording.table is None:
        return pd.DataFrame(own)
    table = pd.DataFrame(recording.table).reindex(recording.segments)
    return table.reset_index(drop=True).assign(**own)


def end_to_end(trials: Trials) -> np.ndarray:
    """Onsets for trials that have none: as close as they can have been, with a break between."""
    return np.arange(len(trials)) * (trials.stop - trials.start + 2 * (trials.bin or 1))
