"""Builds the trials x channels x time array from data that is already sampled."""

from collections.abc import Iterable

import numpy as np

from decodekit.core.basics.chunks import trial_chunks
from decodekit.core.basics.units import BIN_TOLERANCE
from decodekit.core.data.info import Kind
from decodekit.core.data.request import Request
from decodekit.core.data.selection import Selection
from decodekit.core.data.timing import Grid, sample_grid, span
from decodekit.core.data.trials import Trials
from decodekit.core.data.uncut import Signal, Uncut
from decodekit.errors import DecodekitError
from decodekit.io.binning import locate
from decodekit.io.intervals import touched
from decodekit.io.scratch import allocate


def cut_trials(
    source: Trials, request: Request, trials: Selection, channels: Selection
) -> tuple[np.ndarray, Grid]:
    """Crop, select and rebin."""
    grid = _trial_grid(source, request)
    data = source.data
    if grid.length < data.shape[2]:
        data = data[:, :, grid.first : grid.first + grid.length]
    return take(data, trials.rows, channels.rows, grid), grid


def take(
    data: np.ndarray, rows: np.ndarray, columns: np.ndarray, grid: Grid | None = None
) -> np.ndarray:
    """These trials and channels, binned on `grid` if there is one. A view where possible."""
    across, down = slice_if_possible(columns), slice_if_possible(rows)
    if grid is None or grid.factor == 1:
        if (len(rows), len(columns)) == data.shape[:2]:
            return data
        if isinstance(across, slice) and isinstance(down, slice):
            return data[down, across]
    n_bins, dtype = (grid.n_bins, grid.dtype(data.dtype)) if grid else (data.shape[2], data.dtype)
    result = allocate((len(rows), len(columns), n_bins), dtype)
    for chunk in trial_chunks(data[: len(rows)]):
        block = data[slice_if_possible(rows[chunk])][:, across]
        result[chunk] = grid.binned(block) if grid else block
    return result


def cut_signal(
    source: Signal, request: Request, trials: Selection, channels: Selection
) -> tuple[np.ndarray, Grid]:
    """Read the samples around each event, starting at the sample nearest the window's start."""
    window = window_of(source, request)
    drop_invalid(source, window, trials)
    loose = sample_grid(0.0, source.dt, window, None, "continuous")
    first = _first_samples(source, loose, trials)
    across = slice_if_possible(channels.rows)

    def read(row: int, length: int) -> np.ndarray:
        return np.asarray(source.read(int(first[row]), int(first[row]) + length))[across]

    kind = request.kind or source.kind or kind_of(read(row, loose.length) for row in trials.rows)
    grid = sample_grid(0.0, source.dt, window, request.bin, kind, asked=bool(request.window))
    dtype = grid.dtype(read(trials.rows[0], 1).dtype)
    data = allocate((len(trials.rows), len(channels.rows), grid.n_bins), dtype)
    for position, row in enumerate(trials.rows):
        data[position] = grid.binned(read(row, grid.length))
    return data, grid


def window_of(source: Uncut, request: Request) -> tuple[float, float]:
    window = request.window or source.window
    if window is None:
        raise DecodekitError(
            "this data must be cut into trials: give `window`, in seconds from the aligning "
            "event, such as window: [0, 0.5]"
        )
    return window


def drop_invalid(source: Uncut, window: tuple[float, float], trials: Selection) -> None:
    """Exclude trials without an event, and those whose window touches an invalid time."""
    trials.drop(~np.isfinite(source.events[trials.rows]), "the aligning event has no valid time")
    if source.invalid is not None:
        events = source.events[trials.rows]
        invalid = touched(events + window[0], events + window[1], source.invalid)
        trials.drop(invalid, "the window touches an invalid time", "window")


def _trial_grid(source: Trials, request: Request) -> Grid:
    kind, n_samples = request.kind or source.kind, source.data.shape[2]
    if source.bin is None or not (request.window or request.bin):
        for key in ("window", "bin"):
            if getattr(request, key):
                raise DecodekitError(f"{key} is given, but the data has no time axis", key=key)
        return Grid(0, n_samples, 1, source.start, source.bin, kind)
    whole = (source.start, source.start + n_samples * source.bin)
    window = request.window or whole
    # Less than a sample outside is left to the rule for edges that split a bin.
    if max(whole[0] - window[0], window[1] - whole[1]) > (1 - BIN_TOLERANCE) * source.bin:
        raise DecodekitError(
            f"window: {span(window)} is not inside the data, which spans {span(whole)}",
            key="window",
        )
    return sample_grid(source.start, source.bin, window, request.bin, kind, bool(request.window))


def _first_samples(source: Signal, grid: Grid, trials: Selection) -> np.ndarray:
    """Each trial's first sample. Trials that were not recorded in full are excluded."""
    starts = np.nan_to_num(source.events, posinf=0, neginf=0) + grid.start
    if source.timestamps is None:
        first = np.floor((starts - source.start) / source.dt + 0.5).astype(int)
        whole = (first >= 0) & (first + grid.length <= source.n_samples)
        ends = (source.start, source.start + source.n_samples * source.dt)
    else:
        first, whole = locate(source.timestamps, starts, grid.length, source.dt)
        ends = (source.timestamps[0], source.timestamps[-1] + source.dt)
    reason = f"the window crosses a gap or an end of the signal, which spans {span(ends)}"
    trials.drop(~whole[trials.rows], reason, "window")
    return first


def kind_of(blocks: Iterable[np.ndarray]) -> Kind:
    counts = all(Trials(block).kind == "counts" for block in blocks)
    return "counts" if counts else "continuous"


def slice_if_possible(rows: np.ndarray) -> np.ndarray | slice:
    """Increasing row numbers as a slice if they have no holes, which spares a copy."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] + 1 == len(rows) else rows
