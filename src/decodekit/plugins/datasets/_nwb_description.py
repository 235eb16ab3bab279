"""What `inspect` says about an NWB file."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from decodekit import DecodekitError, Description
from decodekit.plugins._formats import nwb
from decodekit.plugins._formats.nwb_series import Series, is_behaviour
from decodekit.plugins.datasets._nwb_times import holds_offsets

LONGEST_WINDOW = 0.5  # seconds


def describe(path: Path) -> Description:
    file, found = nwb.open_nwb(path), Description()
    tables = {name: nwb.read_table(group) for name, group in nwb.interval_tables(file).items()}
    for name, table in tables.items():
        found.add_table(f"table {name}", table)
        found.lines.append(f"  to align on: {', '.join(_event_columns(table))}")
    if "intervals/invalid_times" in file:
        found.lines.append(f"{len(file['intervals/invalid_times/id'])} invalid times")
    dt = _describe_activity(file, found)
    behaviours = {
        path: group
        for path, group in nwb.series_groups(file, with_stimuli=True).items()
        if is_behaviour(group) and path != found.keys.get("series")
    }
    has_label = any(map(found.label_candidates, tables.values()))
    # Where it is, or which way it faces, is the likeliest to be asked.
    ranked = sorted(behaviours, key=lambda path: "reference_frame" not in behaviours[path])
    found.suggest_series(ranked, dt, is_proposed=not has_label)
    if "target" in found.keys:
        return found
    if not tables:
        found.todo.append("the file has no intervals table, so there are no trials")
        return found
    name = min(
        tables, key=lambda name: (not found.label_candidates(tables[name]), name != "trials")
    )
    if name != "trials":
        found.keys["table"] = name
    found.suggest_label(tables[name])
    lengths = (tables[name]["stop_time"] - tables[name]["start_time"]).dropna()
    usual = min([LONGEST_WINDOW, *([round(lengths.median(), 3)] if lengths.any() else [])])
    found.keys["align"] = "start_time"
    found.suggest_times(dt, usual)
    return found


def _event_columns(table: pd.DataFrame) -> list[str]:
    starts, names = table["start_time"].to_numpy(float), []
    for name, values in table.items():
        if values.dtype.kind != "f" or values.isna().all():
            continue
        offsets = holds_offsets(values.to_numpy(), starts)
        if offsets is False or "time" in name:
            names.append(f"{name} (relative_to: start_time)" if offsets else name)
    return names


def _describe_activity(file: h5py.File, found: Description) -> float | None:
    """List units and series. Returns the sample width if the starter spec reads a series."""
    units, usable = nwb.unit_tables(file), {}
    for name, group in units.items():
        found.add_table(name, nwb.read_units(group))
        observed = ", with obs_intervals" if "obs_intervals" in group else ""
        found.lines.append(f"  {len(group['spike_times'])} spikes{observed}")
        try:
            nwb.Ragged(group, "spike_times")
        except DecodekitError as error:
            found.todo.append(str(error))
    for name, group in nwb.series_groups(file).items():
        shape = " x ".join(map(str, group["data"].shape))
        try:
            usable[name] = Series(group)
            found.lines.append(f"series {name}: {shape}")
        except DecodekitError as error:
            found.lines.append(f"series {name}: {error}")
    if units and "units" not in units:
        found.keys["series"] = next(iter(units))
    if not units and not usable:
        found.todo.append("the file has neither spike times nor a series")
    if units or not usable:
        return None
    name = max(
        usable, key=lambda name: (usable[name].n_channels, -np.prod(usable[name].data.shape))
    )
    found.keys["series"] = name
    return usable[name].dt
