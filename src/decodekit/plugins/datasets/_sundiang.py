"""The pickled centre-out layout of Sundiang et al. 2023."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decodekit import DecodekitError, Spikes
from decodekit.plugins._formats.pickles import read_pickle
from decodekit.plugins.datasets._layout import event_variable, misfit
from decodekit.tools import unknown

EVENTS = {
    "start": "trialStart",
    "instruction": "trialInstruction",
    "go": "trialGo",
    "end": "trialEnd",
}
BUFFER = 0.5


def is_sundiang(path: Path) -> bool:
    directions = _items(read_pickle(path), "the pickle")
    return any(isinstance(entry, dict) and "trialData" in entry for entry in directions)


def read_sundiang(path: Path, align: str) -> Spikes:
    event = event_variable(align, EVENTS)
    trials = [
        (_number(direction, "DirectionDegrees"), trial)
        for direction in _items(read_pickle(path), "the pickle")
        for trial in _items(_field(direction, "trialData"), "trialData")
    ]
    if not trials:
        raise misfit("it holds no trials")
    # The file groups trials by direction.
    trials.sort(key=lambda pair: np.nan_to_num(_number(pair[1], "trialStart"), nan=np.inf))
    table = pd.DataFrame({"direction": [direction for direction, _ in trials]})
    for name in dict.fromkeys(["trialNum", "trialStart", "trialEnd", event]):
        table[name] = [_number(trial, name) for _, trial in trials]
    starts, ends, events = (table[name].to_numpy() for name in ("trialStart", "trialEnd", event))
    if ((events < starts - BUFFER) | (events > ends + BUFFER)).any():
        raise DecodekitError(f"{event} lies outside its trial, on another clock", key="align")
    trains, spans = _joined([_spike_times(trial) for _, trial in trials], starts, ends)
    return Spikes(
        trains=trains,
        observed=[spans] * len(trains),
        events=events,
        labels=table["direction"].to_numpy(),
        period=360.0,
        table=table,
        channels=pd.DataFrame(index=range(len(trains))),
        window=(0.0, 1.5) if align == "start" else (-0.5, 0.5),
        bin=0.05,
    )


def _joined(
    trials: list[list[np.ndarray]], starts: np.ndarray, ends: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each unit's train, with the spikes of overlapping trials once, and the spans covered."""
    if len(sizes := {len(units) for units in trials}) > 1 or 0 in sizes:
        raise misfit(f"trials have from {min(sizes)} to {max(sizes)} units")
    # For each trial's spikes, how far they are beyond its start or end.
    beyond = [
        np.abs(np.concatenate(units) - (start + end) / 2) - (end - start) / 2
        for units, start, end in zip(trials, starts, ends, strict=True)
    ]
    if np.mean([len(distances) and distances.min() > BUFFER for distances in beyond]) > 0.5:
        raise misfit("spiketimes are not on the clock of trialStart")
    buffered = any((distances > 1e-6).any() for distances in beyond)
    spans = np.column_stack([starts, ends]) + buffered * np.array([-BUFFER, BUFFER])
    covered = np.r_[-np.inf, np.fmax.accumulate(spans[:-1, 1])]
    trains = [
        np.concatenate(
            [
                times[(times >= since) & (times < stop)]
                for times, since, stop in zip(unit, covered, spans[:, 1], strict=True)
            ]
        )
        for unit in zip(*trials, strict=True)
    ]
    return trains, spans[np.isfinite(spans).all(axis=1)]


def _spike_times(trial: Any) -> list[np.ndarray]:
    units = _items(_field(_field(trial, "trialSpiketimes"), "spiketimes"), "spiketimes")
    return [_floats(times, "spiketimes") for times in units]


def _items(container: Any, name: str) -> list:
    """The entries of a list, or of a dict that is keyed by position."""
    if isinstance(container, dict):
        numbered = all(isinstance(key, int | np.integer) for key in container)
        return [container[key] for key in (sorted(container) if numbered else container)]
    if not isinstance(container, list | tuple | np.ndarray):
        raise misfit(f"{name} is not a list or a dict")
    return list(container)


def _field(record: Any, name: str) -> Any:
    if not isinstance(record, dict) or name not in record:
        raise misfit(unknown("key", name, record if isinstance(record, dict) else ()))
    return record[name]


def _floats(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values, float).ravel()
    except (TypeError, ValueError):
        raise misfit(f"{name} does not hold numbers") from None


def _number(record: Any, name: str) -> float:
    values = _floats(_field(record, name), name)
    return float(values[0]) if len(values) else np.nan
