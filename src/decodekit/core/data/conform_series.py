"""Applies a request to data whose target is a series: over a recording, or within trials."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.basics.chunks import trial_chunks
from decodekit.core.data.behaviour import Behaviour
from decodekit.core.data.columns import column
from decodekit.core.data.cutting import take
from decodekit.core.data.over_time import bins_of
from decodekit.core.data.recording import Recording, end_to_end
from decodekit.core.data.request import Request
from decodekit.core.data.selection import Selection, least_loss, with_unique_ids
from decodekit.core.data.series_target import Clock, Find, SeriesTarget
from decodekit.core.data.timing import span
from decodekit.core.data.trials import Trials
from decodekit.core.data.uncut import Signal, Spikes
from decodekit.errors import DecodekitError, UnknownSeries, unknown
from decodekit.io.files import blaming
from decodekit.io.intervals import covered, touched
from decodekit.numerics.runs import run_ends, unbroken

# A target that is lost for longer, in seconds, breaks the recording. A shorter loss only leaves
# its bins unscored, since breaking at each dropped frame would leave a decoder no history.
LONGEST_BRIDGE = 1.0
MUCH_LONGER, ANOTHER_UNIT = 1.5, 100  # a series, in spans of the activity
OWN = ""  # the name of a target that the data carries
EVERYTHING = np.array([[-np.inf, np.inf]])


def over_time(
    source: Spikes | Signal | Recording, request: Request, channels: Selection
) -> dict[str, Any]:
    """The fields of a `Recording` that follow from the request."""
    find = _finder(source)
    series = _series(source, request, find)
    spans, table, log = _spans(source, request, series)
    bins = bins_of(source, spans, request.bin)
    clock = bins.clock
    is_kept = np.ones(len(clock.edges), bool)

    def drop(is_out: np.ndarray, reason: str) -> None:
        """`is_out` marks some of the bins that are still kept."""
        marked = np.zeros_like(is_kept)
        marked[is_kept] = is_out
        log.extend(clock.exclusions(marked, reason))
        is_kept[marked] = False
        if not is_kept.any():
            raise DecodekitError(f"no bin is left: {reason}")

    if series:
        target = SeriesTarget(series, find, clock, request, _own_period(source))
        first, last = run_ends(np.where(target.is_lost, clock.segments, -1))
        is_kept &= ~target.is_lost | ((last - first + 1) * clock.bin <= LONGEST_BRIDGE)
        log += target.excluded
        target.notes += [] if request.intervals else _on_spans(series, clock)
    if not isinstance(source, Recording) and source.invalid is not None:
        edges = clock.edges[is_kept]
        drop(touched(edges, edges + clock.bin, source.invalid), "the time is marked invalid")
    if isinstance(source, Spikes) and source.observed is not None:
        unseen = _unobserved(source.observed, channels.rows, clock.edges[is_kept], clock.bin)
        drop(_either_axis(unseen, channels, "not observed")[0], "not observed")

    read = np.flatnonzero(is_kept)
    activity = bins.read(read, channels, request.kind)
    data, faults, columns = activity.data, dict(activity.faults), np.arange(len(channels.rows))
    if data.dtype.kind == "f" and not np.isfinite([data.min(), data.max()]).all():
        missing = np.concatenate([~np.isfinite(data[chunk]) for chunk in trial_chunks(data)])
        reason = "the activity is NaN or infinite"
        faults[reason], columns = _either_axis(missing, channels, reason)
    for reason, is_out in faults.items():
        drop(is_out[is_kept[read]], reason)

    kept = np.flatnonzero(is_kept)
    fields: dict[str, Any] = {
        "data": take(data[:, :, None], np.flatnonzero(is_kept[read]), columns)[:, :, 0].T,
        "bin": clock.bin,
        "times": clock.edges[kept],
        "runs": unbroken(kept, clock.segments),
        **_segments(source, bins, kept, table),
        "kind": activity.kind,
        "excluded": log,
        "notes": activity.notes,
    }
    if series:
        fields |= {"target": target.values[kept].T, "outputs": target.outputs}
        fields |= {"period": target.period, "notes": (*activity.notes, *target.notes)}
    return fields


def _segments(
    source: Any, bins: Any, kept: np.ndarray, table: pd.DataFrame | None
) -> dict[str, Any]:
    """The user's own ids, if there are any; else each interval's id or number."""
    if isinstance(source, Recording) and (source.segments != 0).any():
        return {"segments": source.segments[bins.firsts[kept]], "table": source.table}
    numbers = bins.span_of[kept]
    return {
        "segments": numbers if table is None else table.index.to_numpy()[numbers],
        "table": table,
    }


def _on_spans(series: list[Behaviour], clock: Clock) -> list[str]:
    """A series that runs on far beyond the activity may be on another clock."""
    activity, notes = (clock.edges[0], clock.edges[-1] + clock.bin), []
    for one in series:
        own = np.nanmin(one.times), np.nanmax(one.times)
        if (ratio := np.ptp(own) / np.ptp(activity)) > MUCH_LONGER:
            notes.append(
                f"the series {one.name} spans {span(own)}, but the activity {span(activity)}; "
                "check that both are in seconds, on one clock"
            )
        if ratio > ANOTHER_UNIT:
            raise DecodekitError(f"{notes[-1]}, or give `intervals`", key="target")
    return notes


def within_trials(
    source: Trials | Spikes | Signal, request: Request, trials: Trials, rows: np.ndarray
) -> Trials:
    """`trials`, which are the `rows` of `source`, with a target in each of their bins."""
    if trials.bin is None:
        raise DecodekitError("a target that is a series needs data with a time axis", key="target")
    events = (end_to_end(source) if isinstance(source, Trials) else source.events)[rows]
    find, n_bins = _finder(source), trials.data.shape[2]
    trial, times = np.arange(len(trials)).repeat(n_bins), np.tile(trials.times, len(trials))
    clock = Clock(events[trial] + times, trials.bin, trial, times, trials.table.index)
    target = SeriesTarget(_series(source, request, find), find, clock, request, _own_period(source))
    return replace(
        trials,
        target=target.values.reshape(len(trials), n_bins, -1).swapaxes(1, 2),
        outputs=target.outputs,
        period=target.period,
        excluded=[*trials.excluded.itertuples(index=False), *target.excluded],
        notes=(*trials.notes, *target.notes),
    )


def _finder(source: Trials | Recording | Spikes | Signal) -> Find:
    """Looks up the source's behavioural series by name."""
    if isinstance(source, Spikes | Signal) and source.behaviour:
        return source.behaviour
    known: dict[str, Behaviour] = {}
    if isinstance(source, Trials | Recording) and (own := _own_series(source)):
        known[OWN] = known["target"] = own
        for name, values in zip(own.outputs, own.values.T, strict=True):
            known[name] = Behaviour(name, values, own.times)
        for stem in {name.rpartition("_")[0] for name in own.outputs} - {"", *known}:
            parts = [name for name in own.outputs if name.rpartition("_")[0] == stem]
            values = np.hstack([known[name].values for name in parts])
            known[stem] = Behaviour(stem, values, own.times, tuple(parts))

    def find(name: str) -> Behaviour:
        if name not in known:
            columns = [] if isinstance(source, Recording) else list(source.table)
            raise UnknownSeries(unknown("column or series", name, filter(None, [*columns, *known])))
        return known[name]

    return find


def _own_period(source: Trials | Recording | Spikes | Signal) -> float | None:
    """That of a dataset with labels describes those, and not its series."""
    return source.period if _has_own_target(source) else None


def _has_own_target(source: Trials | Recording | Spikes | Signal) -> bool:
    return isinstance(source, Trials | Recording) and source.target is not None


def _own_series(source: Trials | Recording) -> Behaviour | None:
    """A target in the data's own bins stands for their centres."""
    if source.target is None or source.bin is None:
        return None
    if isinstance(source, Recording):
        values, edges = source.target.T, source.times
    elif source.has_series:
        values = source.target.swapaxes(1, 2).reshape(-1, source.target.shape[1])
        edges = end_to_end(source)[:, None] + source.times
    else:
        return None
    return Behaviour("the target", values, edges + source.bin / 2, source.outputs)


def _series(
    source: Trials | Recording | Spikes | Signal, request: Request, find: Find
) -> list[Behaviour]:
    names = request.targets or ([OWN] if _has_own_target(source) else [])
    with blaming("target"):
        return [Behaviour.named(name, find) for name in names]


def _spans(
    source: Spikes | Signal | Recording, request: Request, series: list[Behaviour]
) -> tuple[np.ndarray, pd.DataFrame | None, list]:
    """The times to bin; and of an intervals table, their rows and those that were excluded."""
    is_table = isinstance(request.intervals, str) and request.intervals != "all"
    if request.trials and not is_table:
        raise DecodekitError(
            "there are no trials to filter: give a `window` round each, or name their table "
            "under `intervals`. To filter bins, use `during`",
            key="trials",
        )
    if isinstance(request.intervals, list):
        spans = np.array(request.intervals)
        if (spans[:, 1] <= spans[:, 0]).any():
            raise DecodekitError("each interval must end after it starts", key="intervals")
        return spans, None, []
    if not is_table:
        is_open = request.intervals or not series or not isinstance(source, Spikes)
        times = [one.times[np.isfinite(one.times)] for one in series]
        if is_open or not all(map(len, times)):
            return EVERYTHING, None, []
        return np.array([[min(map(np.min, times)), max(map(np.max, times))]]), None, []
    if isinstance(source, Recording) or not {"start_time", "stop_time"} <= set(source.table):
        message = "the data has no table of intervals; write [[start, stop], ...] in seconds"
        raise DecodekitError(message, key="intervals")
    rows = Selection("trial", with_unique_ids(source.table))
    rows.filter(request.trials)
    spans = np.column_stack(
        [
            column(rows.kept, name, "intervals").to_numpy(float)
            for name in ("start_time", "stop_time")
        ]
    )
    is_known = np.isfinite(spans).all(axis=1)
    rows.drop(~is_known, "its start or stop has no valid time", "intervals")
    return spans[is_known], rows.kept, rows.dropped


def _unobserved(
    observed: Sequence[np.ndarray], rows: np.ndarray, edges: np.ndarray, bin: float
) -> np.ndarray:
    """Bins x channels. Most channels have the same intervals."""
    known: dict[bytes, np.ndarray] = {}
    columns = []
    for intervals in (np.asarray(observed[row], float) for row in rows):
        if (key := intervals.tobytes()) not in known:
            known[key] = ~covered(edges, edges + bin, intervals)
        columns.append(known[key])
    return np.array(columns).T


def _either_axis(
    missing: np.ndarray, channels: Selection, reason: str
) -> tuple[np.ndarray, np.ndarray]:
    """Of bins x channels, whichever lose less data: the bins to drop, and the columns that stay."""
    if channels.is_fixed or not missing.any():
        return np.asarray(missing.any(axis=1)), np.arange(missing.shape[1])
    lost_bins, lost_channels = least_loss(missing)
    channels.drop(lost_channels, f"{reason} in too many bins")
    return lost_bins, np.flatnonzero(~lost_channels)
