"""Reads the tables and series of an NWB 2 file straight from HDF5, by columns."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from decodekit import DecodekitError
from decodekit.plugins._formats.mat import native
from decodekit.tools import reading

ELECTRODES = "general/extracellular_ephys/electrodes"
# Columns that point at an electrode, by row number or (Allen's) by id.
ROW_LINKS = ("max_electrode", "electrodes")
ID_LINK = "peak_channel_id"
WIDEST_VECTOR = 8
MOST_VALUES_PER_ROW = 1000


def open_nwb(path: Path) -> h5py.File:
    """The file, which closes when nothing refers to it any more."""
    if path.is_dir():
        zarr = any((path / name).exists() for name in (".zgroup", "zarr.json"))
        raise DecodekitError(
            f"{path} is NWB stored as Zarr, whose links are pickles that could run code. If you "
            "trust it, install hdmf-zarr and export it to HDF5 with NWBHDF5IO.export"
            if zarr
            else f"{path} is a folder, not an NWB file",
            key="path",
        )
    with reading(path, "NWB"):
        file = h5py.File(path, "r")
    stored = file["nwb_version"][()] if "nwb_version" in file else file.attrs.get("nwb_version", "")
    version = as_text(stored).removeprefix("NWB-")
    if not version:
        raise DecodekitError(f"{path} is HDF5 but not NWB: it has no nwb_version", key="path")
    if version.startswith("1"):
        raise DecodekitError(
            f"{path} is NWB {version}, which has no standard tables of trials and units; "
            "convert it to NWB 2",
            key="path",
        )
    return file


class Ragged(Sequence[np.ndarray]):
    """A column with any number of values per row. A row is read when it is asked for."""

    def __init__(self, table: h5py.Group, name: str) -> None:
        self.values = table[name]
        n_rows = len(table["id"])
        index = table.get(f"{name}_index")
        ends = np.arange(1, n_rows + 1) if index is None else read_array(index)
        self.edges = np.r_[0, ends.astype(np.int64)]  # an index may be uint8
        if self.edges[-1] > len(self.values):
            fault = f"runs to {self.edges[-1]}, past its {len(self.values)} values"
        elif len(ends) != n_rows:
            fault = f"has {len(ends)} entries for {n_rows} rows"
        elif (np.diff(self.edges) < 0).any():
            fault = "steps backward"
        else:
            return
        raise DecodekitError(
            f"{table.file.filename} is damaged or was cut down: the index of "
            f"{self.values.name} {fault}",
            key="path",
        )

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, row: Any) -> Any:
        row = range(len(self))[row]
        return read_array(self.values, slice(self.edges[row], self.edges[row + 1]))


def subject_id(file: h5py.File) -> str | None:
    stored = file.get("general/subject/subject_id")
    return None if stored is None else as_text(stored[()]).strip() or None


def interval_tables(file: h5py.File) -> dict[str, h5py.Group]:
    """The tables whose rows can be trials, by name."""
    return {
        path.removeprefix("intervals/"): group
        for root in ("intervals", "processing")
        for path, group in _find(file, root, "start_time", "id").items()
        if path != "intervals/invalid_times"
    }


def unit_tables(file: h5py.File) -> dict[str, h5py.Group]:
    """The tables that hold spike times, by path."""
    main = {"units": file["units"]} if "units/spike_times" in file else {}
    return main | _find(file, "processing", "spike_times", "id")


def series_groups(file: h5py.File, *, with_stimuli: bool = False) -> dict[str, h5py.Group]:
    """The numeric time series in acquisition and processing, by path."""
    return {
        name: group
        for root in ("acquisition", "processing", *["stimulus/presentation"] * with_stimuli)
        for clock in ("timestamps", "starting_time")
        for name, group in _find(file, root, "data", clock).items()
        if group["data"].dtype.kind in "biuf"
    }


def read_table(group: h5py.Group) -> pd.DataFrame:
    """A table indexed by its ids. Ragged cells are tuples; short vectors become name_1, name_2.

    Spike times, waveforms and other bulky columns are left out.
    """
    ids = read_array(group["id"])
    listed = [as_text(name) for name in np.ravel(group.attrs.get("colnames", []))]
    columns: dict[str, Any] = {}
    for name in listed:
        node, ragged = group.get(name), f"{name}_index" in group
        if not isinstance(node, h5py.Dataset) or node.dtype.names or node.ndim not in (1, 2):
            continue
        if ragged:
            bulky = name.startswith(("spike_", "waveform")) or len(
                node
            ) > MOST_VALUES_PER_ROW * len(ids)
            if node.ndim == 1 and not bulky and f"{name}_index_index" not in group:
                columns[name] = _cells(Ragged(group, name))
        elif len(node) != len(ids):
            raise DecodekitError(
                f"{group.file.filename} is damaged: {node.name} has {len(node)} values "
                f"for {len(ids)} rows",
                key="path",
            )
        elif node.ndim == 1 or node.shape[1] == 1:
            columns[name] = _values(node).ravel()
        elif node.shape[1] <= WIDEST_VECTOR:
            columns |= {f"{name}_{i}": part for i, part in enumerate(_values(node).T, 1)}
    return pd.DataFrame(columns, index=ids)


def read_units(group: h5py.Group) -> pd.DataFrame:
    """Each unit's columns, then those of its electrode; `area` is the electrode's location."""
    units = read_table(group)
    link = next((name for name in (ID_LINK, *ROW_LINKS) if name in units), None)
    if link and ELECTRODES in group.file:
        electrodes = read_table(group.file[ELECTRODES])
        electrodes = electrodes.assign(electrode_id=electrodes.index)
        if link != ID_LINK:
            electrodes = electrodes.reset_index(drop=True)
        targets = units[link].reset_index(drop=True).explode()
        linked = electrodes[~electrodes.index.duplicated(keep=False)].reindex(targets)
        # A unit on several electrodes gets the values that they all share.
        per_unit = linked.set_axis(targets.index).groupby(level=0)
        shared = per_unit.first().where(per_unit.nunique() == 1)
        shared.columns = [f"electrode_{name}" if name in units else name for name in shared]
        units = units.assign(**{name: values.array for name, values in shared.items()})
    return with_area(units)


def _find(file: h5py.File, root: str, *members: str, depth: int = 3) -> dict[str, h5py.Group]:
    """The groups below `root` that have all of `members`. Broken links are passed over."""
    group = file.get(root)
    if not isinstance(group, h5py.Group) or depth < 0:
        return {}
    if all(isinstance(group.get(name), h5py.Dataset) for name in members):
        return {root: group}
    return {
        path: found
        for name in group
        for path, found in _find(file, f"{root}/{name}", *members, depth=depth - 1).items()
    }


def read_array(dataset: h5py.Dataset, rows: slice = slice(None)) -> np.ndarray:
    try:
        return native(dataset[rows])
    except OSError:
        with reading(Path(dataset.file.filename), "NWB"):
            raise


def as_text(value: Any) -> str:
    value = np.ravel(value)[0] if isinstance(value, np.ndarray) else value
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _values(node: h5py.Dataset) -> np.ndarray:
    """Numbers as they are, bytes as text, and references as the name of what they point at."""
    values = read_array(node)
    if h5py.check_ref_dtype(node.dtype):
        return np.frompyfunc(_names(node.file), 1, 1)(values)
    return np.frompyfunc(as_text, 1, 1)(values) if values.dtype.kind in "SO" else values


def _names(file: h5py.File) -> Any:
    """Names a reference's target. HDF5 searches the file for each, so they are remembered."""
    known: dict[Any, str] = {}

    def name(reference: h5py.Reference) -> str | None:
        if not reference:
            return None
        target = h5py.h5r.dereference(reference, file.id)
        if target not in known:
            known[target] = (file[reference].name or "").rpartition("/")[2]
        return known[target]

    return name


def _cells(column: Ragged) -> list:
    """A tuple per row, or a plain value per row if none has two."""
    values = _values(column.values).tolist()
    cells = [tuple(values[first:stop]) for first, stop in pairwise(column.edges)]
    if any(len(cell) > 1 for cell in cells):
        return cells
    return [cell[0] if cell else np.nan for cell in cells]


def with_area(table: pd.DataFrame) -> pd.DataFrame:
    source = next((name for name in ("area", "allen_location", "location") if name in table), None)
    return table if source is None else table.assign(area=table[source])
