"""The time series of an NWB 2 file."""

from dataclasses import dataclass
from functools import cached_property

import h5py
import numpy as np
import pandas as pd

from decodekit import Behaviour, DecodekitError
from decodekit.plugins._formats.nwb import WIDEST_VECTOR, as_text, read_array, read_table, with_area
from decodekit.tools import sample_width


def is_behaviour(group: h5py.Group) -> bool:
    """Whether a series could be a target: a few outputs that are no electrodes or cells."""
    is_neural = "electrodes" in group or "rois" in group
    return not is_neural and group["data"].ndim < 3 and group["data"].shape[1:] <= (WIDEST_VECTOR,)


@dataclass
class Series:
    """A TimeSeries, in its own unit. Samples are read when they are asked for."""

    group: h5py.Group

    def __post_init__(self) -> None:
        self.data = data = self.group["data"]
        link = next((self.group[n] for n in ("electrodes", "rois") if n in self.group), None)
        self.link: h5py.Dataset | None = link
        self.n_channels = int(np.prod(data.shape[1:]))
        n_times = len(self.group.get("timestamps", data))
        n_linked = self.n_channels if link is None else len(link)
        if (len(data), self.n_channels) != (n_times, n_linked):
            counts = [f"{n_times} timestamps"] * ("timestamps" in self.group)
            counts += [] if link is None else [f"{n_linked} {link.name.rpartition('/')[2]}"]
            raise DecodekitError(
                f"{data.name} has shape {data.shape} but {' and '.join(counts)}. NWB data is "
                "time x channels; was it written transposed?",
                key="series",
            )
        scale = self.group.get("channel_conversion")
        self.scale = float(data.attrs.get("conversion", 1)) * (
            1 if scale is None else read_array(scale)
        )
        self.offset = float(data.attrs.get("offset", 0))

    @property
    def is_scaled(self) -> bool:
        return bool(np.any(self.scale != 1) or self.offset)

    @property
    def is_voltage(self) -> bool:
        return as_text(self.data.attrs.get("unit", "")).lower() in ("v", "volt", "volts")

    @cached_property
    def timestamps(self) -> np.ndarray | None:
        if "timestamps" not in self.group:
            return None
        times = read_array(self.group["timestamps"]).astype(float)
        if len(times) < 2 or not (np.diff(times) > 0).all():
            raise DecodekitError(
                f"the timestamps of {self.group.name} do not keep increasing, so its samples "
                "cannot be assigned to trials; does the clock restart?",
                key="series",
            )
        return times

    @property
    def start(self) -> float:
        clock = self.timestamps
        return float(self.group["starting_time"][()] if clock is None else clock[0])

    @cached_property
    def dt(self) -> float:
        if self.timestamps is not None:
            return sample_width(self.timestamps)
        rate = self.group["starting_time"].attrs.get("rate", np.nan)
        if not rate > 0:
            raise DecodekitError(f"{self.group.name} has a rate of {rate}", key="series")
        return 1 / float(rate)

    @property
    def _period(self) -> float | None:
        """Of a compass direction. Its unit is often left at the default, metres."""
        container = as_text(self.group.parent.attrs.get("neurodata_type", ""))
        unit = as_text(self.data.attrs.get("unit", "")).lower()[:3]
        return (
            {"rad": 2 * np.pi, "deg": 360.0}.get(unit) if container == "CompassDirection" else None
        )

    def behaviour(self, name: str) -> Behaviour:
        """All of it. Its timestamps may repeat or have gaps."""
        Behaviour(name, np.zeros((2, self.n_channels)), np.arange(2))  # refuses too many, unread
        if "timestamps" in self.group:
            times = read_array(self.group["timestamps"])
        else:
            times = self.start + self.dt * np.arange(len(self.data))
        values = read_array(self.data).reshape(len(self.data), -1).astype(float)
        return Behaviour(name, values * self.scale + self.offset, times, period=self._period)

    def channels(self) -> pd.DataFrame:
        """The rows of the electrode or ROI table that the series points at."""
        if self.link is None:
            return pd.DataFrame(index=pd.RangeIndex(self.n_channels))
        table, rows = read_table(self.group.file[self.link.attrs["table"]]), read_array(self.link)
        if rows.min() < 0 or rows.max() >= len(table):
            raise DecodekitError(
                f"{self.link.name} points at row {rows.max()} of a table of {len(table)} rows; "
                "it must hold row numbers from 0, not ids",
                key="series",
            )
        return with_area(table.iloc[rows])

    def read(self, first: int, stop: int) -> np.ndarray:
        """Channels x samples."""
        samples = read_array(self.data, slice(first, stop)).reshape(stop - first, -1)
        if self.is_scaled:
            dtype = np.result_type(samples, np.float32)
            samples = samples * np.asarray(self.scale, dtype) + self.offset
        return samples.T
