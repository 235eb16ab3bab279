"""Writes small NWB files with h5py alone, so that tests can also write the faulty ones."""

import h5py
import numpy as np

ELECTRODES = "general/extracellular_ephys/electrodes"


class Ragged(list):
    """A column with a list of values per row."""


def write_table(file, path, columns):
    group = file.require_group(path)
    columns = dict(columns)
    group["id"] = columns.pop("id", np.arange(len(next(iter(columns.values())))))
    group.attrs["colnames"] = list(columns)
    for name, values in columns.items():
        if isinstance(values, Ragged):
            ends = np.cumsum([len(row) for row in values])
            group[f"{name}_index"] = ends.astype(np.min_scalar_type(ends[-1]))
            values = np.concatenate([row for row in values if len(row)] or [[]])
        values = np.asarray(values)
        group[name] = values.astype(object) if values.dtype.kind == "U" else values
    return group


def trial_columns(starts, **more):
    starts = np.asarray(starts, float)
    return {"start_time": starts, "stop_time": starts + 1, **more}


def write_nwb(path, starts=None, trains=None, *, trials=None, units=None, tables=None, series=None):
    """`tables` maps paths to columns; `series` holds the datasets of acquisition/lfp."""
    with h5py.File(path, "w") as file:
        file.attrs["nwb_version"] = "2.7.0"
        if starts is not None:
            write_table(file, "intervals/trials", trial_columns(starts) | (trials or {}))
        if trains is not None:
            write_table(file, "units", {"spike_times": Ragged(trains), **(units or {})})
        for name, columns in (tables or {}).items():
            write_table(file, name, columns)
        if series is not None:
            group = file.create_group("acquisition/lfp")
            for name, values in series.items():
                if name == "rate":
                    group["starting_time"].attrs["rate"] = values
                else:
                    group[name] = values
            if "electrodes" in series:
                group["electrodes"].attrs["table"] = file[ELECTRODES].ref
    return path


def write_behaviour(path, name, values, timestamps=None, *, rate=None):
    with h5py.File(path, "a") as file:
        group = file.create_group(f"processing/behavior/{name}")
        group["data"] = values
        if timestamps is None:
            group["starting_time"] = 0.0
            group["starting_time"].attrs["rate"] = rate
        else:
            group["timestamps"] = timestamps
