"""The one place where label, window, bin, filters, period and kind are applied to a dataset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from decodekit.core.basics.chunks import trial_chunks
from decodekit.core.data.channel_table import joined
from decodekit.core.data.columns import widened
from decodekit.core.data.cutting import cut_signal, cut_trials, take
from decodekit.core.data.labels import as_array, labelled
from decodekit.core.data.recordings import Recording, Signal, Spikes
from decodekit.core.data.request import Request
from decodekit.core.data.selection import Selection, drop_missing, with_unique_ids
from decodekit.core.data.spikes import cut_spikes
from decodekit.core.data.timing import ordered_by, span
from decodekit.core.data.trials import Trials, has_no_ids
from decodekit.errors import DecodekitError


def conform(
    source: Trials | Spikes | Signal, request: Request, channel_ids: Sequence | None = None
) -> Trials:
    """The trials that `request` asks for. `source` is not changed, and may share its data.

    With a model's `channel_ids`, it has exactly those channels, in the source's order.
    """
    if request.window and request.window[0] >= request.window[1]:
        raise DecodekitError(
            f"window: {span(request.window)} must end after it starts", key="window"
        )
    if isinstance(source, Recording):
        source = _checked(source)
    elif not isinstance(source, Trials):
        raise DecodekitError(f"expected Trials, Spikes or Signal, got {type(source).__name__}")

    channels = Selection("channel", with_unique_ids(source.channels))
    notes = [*source.notes, *_repeated_ids(source)]
    if request.channel_table:
        channels.table, table_notes = joined(channels.table, request.channel_table)
        notes += table_notes
    channels.filter(request.channels)
    if channel_ids is not None:
        channels.fix(channel_ids)

    trials = Selection("trial", with_unique_ids(source.table))
    labels, period = labelled(source, request)
    trials.filter(request.trials, labels)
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
        return replace(source, data=data, onsets=onsets, **fields)
    onsets = source.events[trials.rows] if source.shared_clock else None
    fields.setdefault("ordered", ordered_by(onsets))
    fields |= {"subject": source.subject, "numbered": _only_numbered(source)}
    return Trials(data, onsets=onsets, **fields)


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


def _repeated_ids(source: Trials | Recording) -> list[str]:
    tables = {"trial": source.table, "channel": source.channels}
    return [
        f"some {what} ids are repeated; the second 7 is called 7#2"
        for what, table in tables.items()
        if not table.index.is_unique
    ]
