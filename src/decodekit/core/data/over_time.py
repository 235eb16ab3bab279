"""Bins a whole recording, or some intervals of it, without cutting it into trials."""

from dataclasses import dataclass

import numpy as np

from decodekit.core.basics.chunks import CHUNK_BYTES
from decodekit.core.basics.units import BIN_TOLERANCE, tidy
from decodekit.core.data.cutting import kind_of, slice_if_possible
from decodekit.core.data.info import Kind
from decodekit.core.data.recording import Recording
from decodekit.core.data.selection import Selection
from decodekit.core.data.series_target import Clock
from decodekit.core.data.spikes import MANY_CHANNELS, NEEDS_BIN, TELLING_SILENCE, counted
from decodekit.core.data.timing import Grid, bin_factor, span
from decodekit.core.data.uncut import Signal, Spikes
from decodekit.errors import DecodekitError
from decodekit.io.binning import GAP
from decodekit.io.intervals import apart, containing
from decodekit.io.limits import require
from decodekit.io.scratch import allocate
from decodekit.numerics.runs import run_ends, run_lengths, run_starts, unbroken

WINDOW_BINS = 256
LONG_SILENCE = 10.0  # seconds
BYTES_PER_BIN = 200  # of its time, its target and what they are made from


@dataclass(frozen=True)
class Activity:
    """Of some bins: `data` is bins x channels, and `faults` marks unusable bins by reason."""

    data: np.ndarray
    kind: Kind
    faults: dict[str, np.ndarray]
    notes: tuple[str, ...] = ()


class SpikeBins:
    """Bins that begin at the start of each span. `span_of` says which each lies in."""

    def __init__(self, source: Spikes, spans: np.ndarray, bin: float | None) -> None:
        self.source, bin = source, bin or source.bin
        if bin is None:
            raise DecodekitError(NEEDS_BIN)
        positions, starts, stops = apart(
            spans if np.isfinite(spans).all() else _first_to_last(source)
        )
        counts = ((stops - starts) / bin + BIN_TOLERANCE).astype(int)
        require(BYTES_PER_BIN * int(counts.sum()), f"binning {span(_ends(spans))}", "Is it seconds")
        segments = np.arange(len(counts)).repeat(counts)
        places = np.arange(len(segments)) - (counts.cumsum() - counts)[segments]
        edges = tidy(starts[segments] + places * bin)
        self.clock, self.span_of = Clock(edges, bin, segments, edges), positions[segments]

    def read(self, kept: np.ndarray, channels: Selection, kind: Kind | None) -> Activity:
        starts, bin = self.clock.edges[kept], self.clock.bin
        # Neighbouring bins are counted in windows, which spares a search for each edge.
        first, _ = run_ends(unbroken(kept, self.clock.segments))
        width = int(min(WINDOW_BINS, len(kept) / len(np.unique(first))))
        places = (np.arange(len(kept)) - first) % width
        windows, census = counted(self.source, channels.rows, starts[places == 0], bin, width)
        data = allocate((len(kept), len(channels.rows)), windows.dtype)
        firsts = np.flatnonzero(places == 0)
        for window, at, count in zip(windows, firsts, run_lengths(firsts, len(kept)), strict=True):
            data[at : at + count] = window[:, :count].T
        census.check(starts, starts, starts + bin, bin)
        faults = {
            f"it is outside the spikes, which span {span(census.ends)}": census.outside(
                starts, starts + bin
            ),
            "every channel is silent, so recording had paused": _paused(data, bin),
        }
        notes = census.notes(starts, starts + bin, bin, "", "bins")
        return Activity(data, kind or "counts", faults, tuple(notes))


class SampleBins:
    """Bins of whole samples, which begin anew after each gap."""

    def __init__(self, source: Signal | Recording, spans: np.ndarray, bin: float | None) -> None:
        self.source = source
        times, self.dt, segments = _samples(source)
        self.factor = bin_factor(bin, self.dt)
        span_of = containing(times + self.dt / 2, spans)
        inside = np.flatnonzero((span_of >= 0) & (segments >= 0))
        segments = unbroken(inside, segments * len(spans) + span_of)
        first, last = run_ends(segments)
        place = np.arange(len(inside))
        begins = ((place - first) % self.factor == 0) & (place + self.factor - 1 <= last)
        self.firsts, edges = inside[begins], times[inside[begins]]
        self.span_of = span_of[self.firsts]
        self.clock = Clock(edges, float(f"{self.factor * self.dt:.15g}"), segments[begins], edges)

    def read(self, kept: np.ndarray, channels: Selection, kind: Kind | None) -> Activity:
        source, firsts, across = self.source, self.firsts[kept], slice_if_possible(channels.rows)
        starts = run_starts(firsts - self.factor * np.arange(len(firsts)))
        if isinstance(source, Recording) and self.factor == 1 and len(starts) == 1:
            view = source.data[across, firsts[0] : firsts[-1] + 1]
            return Activity(view.T, kind or source.kind, {})

        def read(first: int, n_samples: int) -> np.ndarray:
            if isinstance(source, Recording):
                return source.data[across, first : first + n_samples]
            return np.asarray(source.read(first, first + n_samples))[across]

        step = max(1, CHUNK_BYTES // (8 * len(source.channels) * self.factor))
        pieces = [
            (first, min(step, start + length - first))
            for start, length in zip(starts, run_lengths(starts, len(firsts)), strict=True)
            for first in range(start, start + length, step)
        ]
        blocks = (read(int(firsts[at]), int(count) * self.factor) for at, count in pieces)
        grid = Grid(0, 0, self.factor, 0.0, None, kind or source.kind or kind_of(blocks))
        data = allocate((len(firsts), len(channels.rows)), grid.dtype(read(firsts[0], 1).dtype))
        for at, count in pieces:
            data[at : at + count] = grid.binned(read(int(firsts[at]), int(count) * self.factor)).T
        return Activity(data, grid.kind, {})


def bins_of(
    source: Spikes | Signal | Recording, spans: np.ndarray, bin: float | None
) -> SpikeBins | SampleBins:
    """The whole bins within `spans`, which are n x 2 and may be infinite."""
    bins = (SpikeBins if isinstance(source, Spikes) else SampleBins)(source, spans, bin)  # type: ignore[arg-type]
    if not len(bins.clock.edges):
        recorded = ""
        if not isinstance(source, Spikes):
            recorded = f", which spans {span(_ends(_samples(source)[0]))}"
        raise DecodekitError(
            f"{span(_ends(spans))} holds no whole bin of the activity{recorded}. "
            "All times must be in seconds, on one clock"
        )
    return bins


def _samples(source: Signal | Recording) -> tuple[np.ndarray, float, np.ndarray]:
    """The left edge of each, their width, and their segments."""
    if isinstance(source, Recording):
        return source.times, source.bin, source.runs
    require(BYTES_PER_BIN // 4 * source.n_samples, "binning this series", "Downsample it first")
    if source.timestamps is None:
        times = source.start + source.dt * np.arange(source.n_samples)
        return tidy(times), source.dt, np.zeros(len(times), int)
    gaps = np.diff(source.timestamps) > GAP * source.dt
    return source.timestamps, source.dt, np.r_[0, np.cumsum(gaps)]


def _ends(times: np.ndarray) -> tuple[float, float]:
    return float(np.min(times)), float(np.max(times))


def _first_to_last(source: Spikes) -> np.ndarray:
    trains = (np.ravel(train) for train in source.trains)
    ends = [_ends(finite) for train in trains if len(finite := train[np.isfinite(train)])]
    if not ends:
        raise DecodekitError("the channels have no spikes at all")
    return np.array([_ends(np.array(ends))])


def _paused(counts: np.ndarray, bin: float) -> np.ndarray:
    """Long runs of bins without a spike, where many channels usually give a great many."""
    totals = counts.sum(axis=1)
    first, last = run_ends(totals == 0)
    length = last - first + 1
    is_long = (length * bin >= LONG_SILENCE) & (length * totals.mean() >= TELLING_SILENCE)
    return (totals == 0) & is_long & (counts.shape[1] >= MANY_CHANNELS)
