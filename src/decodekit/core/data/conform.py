"""The one place where label, target, window, bin, filters, period and kind are applied."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.basics.chunks import trial_chunks
from decodekit.core.data.channel_table import joined
from decodekit.core.data.columns import widened
from decodekit.core.data.conform_series import over_time, within_trials
from decodekit.core.data.cutting import cut_signal, cut_trials, take
from decodekit.core.data.filters import with_defined
from decodekit.core.data.labels import (
    MAY_BE_AN_ANGLE,
    as_array,
    check_period,
    labelled,
    same_angles,
    trial_values,
)
from decodekit.core.data.recording import Recording
from decodekit.core.data.request import Request
from decodekit.core.data.selection import Selection, drop_missing, with_unique_ids
from decodekit.core.data.spikes import cut_spikes
from decodekit.core.data.timing import ordered_by, span
from decodekit.core.data.trials import Trials, has_no_ids
from decodekit.core.data.uncut import Signal, Spikes, Uncut
from decodekit.errors import DecodekitError
from decodekit.numerics.trackers import full_turn


def conform(
    source: Trials | Recording | Spikes | Signal,
    request: Request,
    channel_ids: Sequence | None = None,
) -> Any:
    """The `Trials`, or the `Recording`, that `request` asks for. They may share `source`'s data.

    With a model's `channel_ids`, it has exactly those channels, in the source's order.
    """
    if not isinstance(source, Trials | Recording | Uncut):
        message = f"expected Trials, Recording, Spikes or Signal, got {type(source).__name__}"
        raise DecodekitError(message)
    _refuse_contradictions(source, request)
    if request.define and not isinstance(source, Recording):
        source = replace(source, table=with_defined(source.table, request.define, source.labels))
    channels = Selection("channel", with_unique_ids(source.channels))
    notes = [*source.notes, *_repeated_ids(source)]
    if request.channel_table:
        channels.table, table_notes = joined(channels.table, request.channel_table)
        notes += table_notes
    channels.filter(request.channels)
    if channel_ids is not None:
        channels.fix(channel_ids)

    if isinstance(source, Recording):
        return _recording(source, request, channels, notes)
    values = trial_values(source, request)
    if isinstance(source, Uncut) and request.is_over_time and values is None:
        return _recording(source, request, channels, notes)
    if request.intervals:
        raise DecodekitError("`intervals` is for a recording without trials", key="intervals")
    source = _checked(source) if isinstance(source, Uncut) else source
    trials, rows = _trials(source, request, channels, notes, values)
    has_own = isinstance(source, Trials) and source.has_series and not request.label
    if values is None and (request.target or has_own):
        return within_trials(source, request, trials, rows)
    for key in ("during", "frozen_after"):
        if getattr(request, key):
            raise DecodekitError(f"`{key}` needs a target that is a series", key=key)
    return trials


def _refuse_contradictions(source: Trials | Recording | Uncut, request: Request) -> None:
    if request.window and request.window[0] >= request.window[1]:
        raise DecodekitError(
            f"window: {span(request.window)} must end after it starts", key="window"
        )
    if request.label and request.target:
        raise DecodekitError("give `label` for classes or `target` for numbers", key="target")
    for key in ("label", "window", "define") if isinstance(source, Recording) else ():
        if getattr(request, key):
            raise DecodekitError(f"a recording has no trials, and so no `{key}`", key=key)


def _recording(
    source: Recording | Spikes | Signal, request: Request, channels: Selection, notes: list[str]
) -> Recording:
    fields = over_time(source, request, channels)
    fields["excluded"] = [
        *source.excluded.itertuples(index=False),
        *channels.dropped,
        *fields["excluded"],
    ]
    fields["notes"] = (*notes, *fields["notes"])
    return Recording(
        channels=channels.kept,
        subject=source.subject,
        numbered=source.numbered if isinstance(source, Recording) else _only_numbered(source),
        simulated=isinstance(source, Recording) and source.simulated,
        **fields,
    )


def _trials(
    source: Trials | Spikes | Signal,
    request: Request,
    channels: Selection,
    notes: list[str],
    values: pd.DataFrame | None,
) -> tuple[Trials, np.ndarray]:
    """With their label or their `values`, and their rows in the source."""
    trials = Selection("trial", with_unique_ids(source.table))
    has_own = isinstance(source, Trials) and source.target is not None
    if request.target or (has_own and not request.label):
        labels, period = None, request.period
    else:
        labels, period = labelled(source, request)
    if values is not None:  # a filter may name the target
        named = values.columns.intersection(list(request.trials)).difference(trials.table.columns)
        trials.table = trials.table.assign(**{name: values[name].array for name in named})
    trials.filter(request.trials, labels)
    if values is not None:
        trials.drop(
            values.isna().any(axis=1).to_numpy()[trials.rows], "the target is blank", "target"
        )
        period = period or _period_of(values, source)
        if period:
            check_period(values.stack(), period, "the target's values")
            values = values % period
        elif turn := full_turn(values.to_numpy(), must_wrap=False):
            notes = [*notes, MAY_BE_AN_ANGLE.format(turn)]
    if labels is not None:
        trials.drop(labels.isna().to_numpy()[trials.rows], "the label is blank", "label")

    if isinstance(source, Spikes):
        data, grid = cut_spikes(source, request, trials, channels)
    elif isinstance(source, Signal):
        data, grid = cut_signal(source, request, trials, channels)
        data = _finite(data, trials, channels)
    else:
        data, grid = cut_trials(source, request, trials, channels)
        data = _finite(data, trials, channels)

    log = [*source.excluded.itertuples(index=False), *channels.dropped, *trials.dropped]
    fields = {
        "labels": None if labels is None else as_array(labels.iloc[trials.rows]),
        "target": None if values is None else values.iloc[trials.rows].squeeze(axis=1).to_numpy(),
        "outputs": () if values is None else tuple(values),
        "bin": grid.bin,
        "start": grid.start,
        "kind": grid.kind,
        "table": trials.kept,
        "channels": channels.kept,
        "period": period,
        "excluded": log,
        "notes": (*notes, *grid.notes),
    }
    if request.ordered is not None:
        fields["ordered"] = request.ordered
    if isinstance(source, Trials):
        onsets = None if source.onsets is None else source.onsets[trials.rows]
        return replace(source, data=data, onsets=onsets, **fields), trials.rows
    onsets = source.events[trials.rows] if source.shared_clock else None
    fields.setdefault("ordered", ordered_by(onsets))
    fields |= {"subject": source.subject, "numbered": _only_numbered(source)}
    return Trials(data, onsets=onsets, **fields), trials.rows


def _period_of(values: pd.DataFrame, source: Trials | Uncut) -> float | None:
    """The dataset's, if the target is the angles that it describes."""
    if isinstance(source, Trials) and source.target is not None:
        is_described = set(values) <= set(source.outputs)
    elif source.labels is not None:
        is_described = same_angles(values.iloc[:, 0], pd.Series(source.labels), source.period)
    else:
        is_described = True
    return source.period if is_described else None


def _checked(source: Spikes | Signal) -> Spikes | Signal:
    events = widened(np.asarray(source.events))
    if events.shape != (len(source.table),):
        raise DecodekitError(f"{len(source.table)} trials have events of shape {events.shape}")
    known = events[np.isfinite(events)]
    if len(known) > 1 and known.min() == known.max():
        raise DecodekitError(
            f"all {len(known)} trials have their event at {known[0]:g} s, so the clock restarts "
            "with each trial and the data cannot be assigned to trials. Save the file again with "
            "all times on the session's clock",
            key="align",
        )
    return replace(source, events=events)


def _finite(data: np.ndarray, trials: Selection, channels: Selection) -> np.ndarray:
    """Without the trials or channels that have NaN or infinite values."""
    if data.dtype.kind != "f" or np.isfinite([data.min(), data.max()]).all():
        return data
    missing = np.concatenate([~np.isfinite(data[c]).all(axis=2) for c in trial_chunks(data)])
    return take(data, *drop_missing(missing, trials, channels, "NaN or infinite values"))


def _only_numbered(source: Spikes | Signal) -> bool:
    """A sorter numbers the units that it finds, from 0 or 1, whatever they are."""
    ids = source.channels.index
    counting = (pd.RangeIndex(first, first + len(ids)) for first in (0, 1))
    return has_no_ids(source.channels) or (
        isinstance(source, Spikes) and any(map(ids.equals, counting))
    )


def _repeated_ids(source: Trials | Recording | Uncut) -> list[str]:
    tables = {} if isinstance(source, Recording) else {"trial": source.table}
    tables["channel"] = source.channels
    return [
        f"some {what} ids are repeated; the second 7 is called 7#2"
        for what, table in tables.items()
        if not table.index.is_unique
    ]
