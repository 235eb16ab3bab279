"""Converts between `Trials` and MNE's Epochs."""

from typing import Any

import mne
import numpy as np
import pandas as pd

from decodekit.core.data.timing import ordered_by
from decodekit.errors import DecodekitError

BRAIN_TYPES = {"meg", "mag", "grad", "eeg", "csd", "seeg", "ecog", "dbs", "hbo", "hbr"}


def fields_of_epochs(epochs: Any, all_channels: bool) -> dict[str, Any]:
    """The arguments of `Trials`. `misc` channels count as the data when there is nothing else."""
    if not isinstance(epochs, mne.BaseEpochs):
        raise DecodekitError(f"expected Trials or MNE Epochs, got {type(epochs).__name__}")
    if not epochs.preload:  # reading drops bad epochs in place
        epochs = epochs.copy().load_data()
    if not len(epochs):
        raise DecodekitError("MNE dropped every epoch; see epochs.drop_log")
    channels = pd.DataFrame({"type": epochs.get_channel_types()}, index=epochs.ch_names)
    channels["bad"] = channels.index.isin(epochs.info["bads"])
    left_out = {} if all_channels else _not_data(channels)
    keep = ~channels.index.isin(list(left_out))
    if not keep.any():
        raise DecodekitError("every channel is marked bad or is not a brain channel")
    log = [("channel", name, reason) for name, reason in left_out.items()] + [
        ("trial", number, f"dropped by MNE: {', '.join(reasons)}")
        for number, reasons in enumerate(epochs.drop_log)
        if reasons and reasons != ("IGNORED",)
    ]
    table = _trial_table(epochs)
    data = epochs.get_data(copy=False, verbose="error")
    data = data if keep.all() else data[:, keep]
    onsets = _onsets(epochs, data)
    label = "label" if _is_ours(epochs) and "label" in table else "event"
    return {
        "data": data,
        "labels": table[label].to_numpy(),
        "bin": 1 / epochs.info["sfreq"],
        "start": float(epochs.times[0]),
        "kind": None if (channels["type"][keep] == "misc").all() else "continuous",
        "table": table,
        "channels": channels[keep],
        "onsets": onsets,
        "ordered": ordered_by(onsets),
        "excluded": log,
    }


def to_epochs(trials: Any) -> mne.EpochsArray:
    """Epochs with an event per label, and the trial table as metadata."""
    types = trials.channels.get("type", pd.Series(["misc"]))
    known = (
        types.isin(list(mne.io.get_channel_type_constants())).all() and "type" in trials.channels
    )
    names = [str(name) for name in trials.channels.index]
    rate = 1 / (trials.bin or 1.0)
    info = mne.create_info(names, rate, types.tolist() if known else "misc")
    info["description"] = "decodekit"
    labels = np.ones(len(trials), int) if trials.labels is None else trials.labels
    classes, codes = np.unique(labels, return_inverse=True)
    samples = np.arange(len(trials))
    if trials.onsets is not None and np.isfinite(trials.onsets).all():
        on_clock = np.round(trials.onsets * rate).astype(int)
        samples = on_clock if len(np.unique(on_clock)) == len(trials) else samples
    epochs = mne.EpochsArray(
        np.array(trials.data, float),
        info,
        np.column_stack([samples, np.zeros_like(codes), codes + 1]),
        event_id={str(label): code + 1 for code, label in enumerate(classes)},
        metadata=trials.table.assign(label=labels).reset_index(drop=True),
        verbose="error",
    )
    return epochs.shift_time(trials.start, relative=False)


def _is_ours(epochs: mne.BaseEpochs) -> bool:
    """Epochs from `to_epochs` keep the labels, with their type, in the metadata."""
    return epochs.info["description"] == "decodekit"


def _not_data(channels: pd.DataFrame) -> dict[str, str]:
    brain = channels["type"].isin(BRAIN_TYPES) | channels["type"].str.startswith("fnirs")
    wanted = brain if brain.any() else channels["type"] == "misc"
    # Some importers type every channel as EEG, and only the name tells.
    named = channels.index.str.extract(r"(?i)^[hv]?(EOG|ECG|EKG|EMG)", expand=False)
    reasons = {name: f"its type is {kind}" for name, kind in channels["type"][~wanted].items()}
    reasons |= dict.fromkeys(
        channels.index[named.notna() & wanted], "its name says it is not a brain channel"
    )
    return reasons | dict.fromkeys(channels.index[channels["bad"]], "marked bad")


def _trial_table(epochs: mne.BaseEpochs) -> pd.DataFrame:
    names = {code: name for name, code in epochs.event_id.items()}
    codes = epochs.events[:, 2]
    table = pd.DataFrame({"event": [names.get(code, str(code)) for code in codes], "code": codes})
    if epochs.metadata is not None:
        table = table.assign(**{str(k): v.array for k, v in epochs.metadata.items()})
    return table.set_axis(epochs.selection)


def _onsets(epochs: mne.BaseEpochs, data: np.ndarray) -> np.ndarray | None:
    """Event times, unless they were made up, as they often are for an `EpochsArray`."""
    samples = epochs.events[:, 0]
    if len(samples) < 2 or np.ptp(samples) < len(epochs.drop_log):
        return None
    # Events keep counting in the recording's samples after the epochs are decimated.
    onsets = samples / float(np.ravel(epochs._raw_sfreq)[0])
    shift = round((onsets[1] - onsets[0]) * epochs.info["sfreq"])
    if not np.ptp(np.diff(samples)) and 0 < shift < data.shape[2] - 1:
        # Evenly spaced epochs that claim to overlap should share their samples.
        tail, head = (
            x - x.mean(axis=1, keepdims=True) for x in (data[0, :, shift:], data[1, :, :-shift])
        )
        if (tail * head).sum() < 0.5 * np.linalg.norm(tail) * np.linalg.norm(head):
            return None
    return onsets
