"""Builds the trials x channels x time array from spike times, and checks their clock."""

from dataclasses import dataclass, field, replace

import numpy as np

from decodekit.core.basics.units import whole_bins
from decodekit.core.data.cutting import drop_invalid, take, window_of
from decodekit.core.data.overlaps import Overlaps, holds_copies, without_copies
from decodekit.core.data.request import Request
from decodekit.core.data.selection import Selection, drop_missing
from decodekit.core.data.timing import Grid, sample_grid, span
from decodekit.core.data.uncut import Spikes
from decodekit.errors import DecodekitError
from decodekit.io.binning import count_spikes, in_order, steps_back
from decodekit.io.intervals import covered, touched
from decodekit.io.scratch import allocate

# A silence in which this many spikes were due means that nothing was being recorded.
TELLING_SILENCE = 200
MANY_CHANNELS = 10
NEEDS_BIN = "spike times need `bin`, a width in seconds, such as bin: 0.05"
UNCLEAR = "its spikes in the window cannot be told from those of a trial that overlaps it"


def cut_spikes(
    source: Spikes, request: Request, trials: Selection, channels: Selection
) -> tuple[np.ndarray, Grid]:
    """Count spikes in bins around each event, reading only the selected channels' trains."""
    window, bin = window_of(source, request), request.bin or source.bin
    if bin is None:
        raise DecodekitError(NEEDS_BIN)
    kind = request.kind or "counts"
    if request.window:
        whole_bins(window[1] - window[0], bin, "window")
    grid = sample_grid(window[0], bin, window, None, kind, asked=False)
    drop_invalid(source, window, trials)
    starts = source.events[trials.rows] + grid.start
    stops = starts + grid.n_bins * bin
    if source.observed is not None:
        seen = np.column_stack([covered(starts, stops, source.observed[r]) for r in channels.rows])
        kept, _ = drop_missing(~seen, trials, channels, "not observed")
        starts, stops = starts[kept], stops[kept]

    data, census = counted(source, channels.rows, starts, bin, grid.n_bins)
    census.check(source.events, starts, stops, bin)
    unclear, on_overlaps = np.zeros(len(data), bool), ""
    if census.steps_back and source.shared_clock:
        unclear, on_overlaps = _count_once(source, data, grid, trials, channels)
    notes = (*grid.notes, *census.notes(starts, stops, bin, on_overlaps))
    if source.shared_clock:
        outside = census.outside(starts, stops)
        paused = _paused(data)
        trials.drop(outside, f"the window is outside the spikes, which span {span(census.ends)}")
        trials.drop(paused[~outside], "every channel is silent, so recording had paused")
        recorded = ~outside & ~paused
        trials.drop(unclear[recorded], UNCLEAR, "window")
        data = take(data, np.flatnonzero(recorded & ~unclear), np.arange(data.shape[1]))
    return data, replace(grid, notes=notes)


def counted(
    source: Spikes, rows: np.ndarray, starts: np.ndarray, bin: float, n_bins: int
) -> tuple[np.ndarray, "_Census"]:
    """Windows x these channels x bins, and what their trains were like."""
    data, census = allocate((len(starts), len(rows), n_bins), np.int16), _Census()
    for position, row in enumerate(rows):
        train = census.add(np.asarray(source.trains[row]).ravel())
        counts = count_spikes(train, starts, bin, n_bins)
        census.fullest_bin = max(census.fullest_bin, counts.max())
        if census.fullest_bin > np.iinfo(data.dtype).max:
            narrow, data = data, allocate(data.shape, np.int32)
            data[:] = narrow
        data[:, position] = counts
    return data, census


def _paused(data: np.ndarray) -> np.ndarray:
    """Trials without a spike, where many channels usually give a great many."""
    silent = np.array([not trial.max() for trial in data])
    if data.shape[1] < MANY_CHANNELS or not silent.any() or silent.all():
        return np.zeros(len(data), bool)
    return silent & (np.median(data.sum(axis=(1, 2))[~silent]) >= TELLING_SILENCE)


def _count_once(
    source: Spikes, data: np.ndarray, grid: Grid, trials: Selection, channels: Selection
) -> tuple[np.ndarray, str]:
    """Correct `data` if trains are stored trial by trial, and the trials overlap.

    Returns the trials that cannot be corrected, and a note, which is empty if none overlap.
    """
    assert grid.bin
    stored = (np.asarray(source.trains[row]).ravel() for row in channels.rows)
    trains = [train[np.isfinite(train)] for train in stored]
    events, unclear = source.events[trials.rows], np.zeros(len(data), bool)
    if max(len(steps_back(train)) for train in trains) >= len(source.events):
        return unclear, ""  # too many steps to come from the trials
    cause = "spikes are stored trial by trial and the trials overlap"
    if holds_copies(trains):
        for position, train in enumerate(map(without_copies, trains)):
            data[:, position] = count_spikes(train, events + grid.start, grid.bin, grid.n_bins)
        return unclear, f"{cause}; those that are stored twice were counted once"
    if overlaps := Overlaps.find(trains, source.events):
        unclear = overlaps.take_out(data, trains, events, events + grid.start, grid.bin)
        return unclear, f"{cause}; where they do, spikes were parted by their stored order"
    return unclear, ""


@dataclass
class _Census:
    """What the trains looked like as they went by."""

    n_spikes: int = 0
    n_not_finite: int = 0
    longest: int = 0
    ends: tuple[float, float] = (np.inf, -np.inf)
    resolution: float = 0.0
    fullest_bin: int = 0
    steps_back: list[np.ndarray] = field(default_factory=list)

    def add(self, train: np.ndarray) -> np.ndarray:
        """Record a train, and return it sorted."""
        train, not_finite, steps = in_order(train)
        self.n_not_finite += not_finite
        if len(steps):
            self.steps_back.append(steps)
        if len(train):
            self.n_spikes += len(train)
            self.longest = max(self.longest, len(train))
            self.ends = (min(self.ends[0], float(train[0])), max(self.ends[1], float(train[-1])))
            if train.dtype == np.float32:
                self.resolution = max(self.resolution, *np.abs(np.spacing(train[[0, -1]])))
        return train

    def outside(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Windows that reach so far beyond the first or last spike that recording had stopped."""
        first, last = self.ends
        if self.n_spikes < TELLING_SILENCE:
            return np.zeros(len(starts), bool)
        margin = TELLING_SILENCE * (last - first) / self.n_spikes
        return (stops < first - margin) | (starts > last + margin)

    def check(self, events: np.ndarray, starts: np.ndarray, stops: np.ndarray, bin: float) -> None:
        """Refuse spikes that cannot be on the events' clock."""
        if not self.n_spikes:
            raise DecodekitError("the selected channels have no spikes at all", key="channels")
        duration = self.ends[1] - self.ends[0]
        # In milliseconds or samples, spikes run on long after the trials, at a tiny rate.
        stretched = (
            self.n_spikes >= TELLING_SILENCE
            and duration > 100 * (np.nanmax(events) - np.nanmin(events) + stops[0] - starts[0])
            and self.longest < duration / 2
        )
        if not self.fullest_bin or stretched or self.outside(starts, stops).mean() > 0.5:
            cause = "the clocks disagree" if self.fullest_bin else "every window is empty"
            raise DecodekitError(
                f"{cause}: spikes span {span(self.ends)} and the trials' windows span "
                f"{span((starts.min(), stops.max()))}. Both must be in seconds, on one clock that "
                "does not restart with each trial. If the recording covers only some trials, "
                "select those with `trials`; without trials, give `intervals`",
                key="window",
            )
        if self.resolution > bin:
            raise DecodekitError(
                f"spike times are stored as float32, which resolves only {self.resolution:.2g} s "
                f"by the end of this recording; a {bin:g} s bin is too fine",
                key="bin",
            )

    def notes(
        self,
        starts: np.ndarray,
        stops: np.ndarray,
        bin: float,
        on_overlaps: str,
        rows: str = "trials",
    ) -> list[str]:
        notes = []
        if self.n_not_finite:
            notes.append(f"{self.n_not_finite} spike times were NaN or infinite, and were left out")
        if on_overlaps:
            notes.append(on_overlaps)
        elif self.steps_back:
            affected = touched(starts, stops, np.concatenate(self.steps_back)).sum()
            notes.append(
                f"spike times of {len(self.steps_back)} channels were out of order, and were "
                f"sorted; the backward steps touch {affected} of {len(starts)} {rows}. If the "
                f"clock was reset there, those {rows} hold the spikes of two times"
            )
        if self.resolution > bin / 20:
            notes.append(f"spike times are float32, and resolve only {self.resolution:.2g} s")
        return notes
