"""Sites that were recorded one at a time, joined into a pseudo-population."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from decodekit import Dataset, DecodekitError, Description, Duration, Request, Trials, plugin
from decodekit.plugins._formats.mat import Opaque, read_mat
from decodekit.plugins._formats.variables import plain, summary
from decodekit.plugins.datasets._array_layout import as_columns
from decodekit.tools import Selection, cleaned, column, listing, pseudo_population, spelled

ALIGNMENT = "alignment_event_time"


@plugin
class Rasters(Dataset):
    """A folder of sites in the Neural Decoding Toolbox's raster format, one .mat file each.

    A condition is one combination of the label columns. Within each, the sites' trials are paired
    at random and without replacement, so the result has no real noise correlations.

    path: the folder.
    dt: the width of a sample.
    match: the label columns to keep and match on; by default all that every site has.
    repeats: the trials to take per condition; sites with fewer are excluded. By default, the
        number that keeps the most data.
    together: a field of `raster_site_info`, such as `session_ID`. Sites that agree in it were
        recorded together, and keep their trials in common.
    seed: picks the trials and their pairing.
    """

    citation = "Meyers 2013, The Neural Decoding Toolbox, Front Neuroinform 7:8"

    recording_keys = ("path",)

    path: Path
    dt: Duration = 0.001
    match: list[str] | None = None
    repeats: PositiveInt | None = None
    together: str | None = None
    seed: NonNegativeInt = 0

    suffixes = ("/",)

    def load(self, request: Request) -> Trials:
        files = sorted(Path(self.path).glob("[!.]*.mat"))
        if not files:
            raise DecodekitError(f"{self.path} is not a folder of raster .mat files", key="path")
        sites = [_Site.read(file) for file in files]
        names = [file.stem.removesuffix("_raster_data") for file in files]
        channels = Selection("channel", pd.DataFrame([site.info for site in sites], index=names))
        # Sites that are not wanted must not limit the number of trials.
        own = [*channels.table, "id"]
        channels.filter({k: v for k, v in request.channels.items() if k in own})
        kept = [sites[number] for number in channels.rows]
        match = self.match or [n for n in kept[0].labels if all(n in one.labels for one in kept)]
        if not match:
            raise DecodekitError("the sites have no label column in common", key="path")
        sessions = self._sessions(kept, channels.kept)
        trials = pseudo_population(sessions, match, self.repeats, self.seed, request.trials)
        return replace(trials, excluded=[*channels.dropped, *trials.excluded.to_numpy()])

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.suffix == ".mat" and {"raster_data", "raster_labels"} <= set(read_mat(path))

    @classmethod
    def describe(cls, path: Path) -> Description:
        """A single site's file stands for its folder."""
        folder = path if path.is_dir() else path.parent
        found = super().describe(folder)
        found.keys["path"] = str(folder.absolute())
        return found

    def _sessions(self, sites: list["_Site"], channels: pd.DataFrame) -> dict[str, Trials]:
        """Each site, or those that stay together, cut to the samples that all have."""
        before = min(site.onset for site in sites)
        after = min(site.data.shape[1] - site.onset for site in sites)
        names = channels.index.to_series()
        if self.together:
            named = cleaned(column(channels, self.together, "together"))
            names = named.map(spelled, na_action="ignore").fillna(names)
        sessions = {}
        for name, at in names.groupby(names.to_numpy(), sort=False).indices.items():
            own = [sites[position] for position in at]
            if not all(site.labels.equals(own[0].labels) for site in own):
                message = f"the sites {listing(channels.index[at])} do not have the same trials"
                raise DecodekitError(message, key="together")
            rasters = [one.data[:, None, one.onset - before : one.onset + after] for one in own]
            sessions[name] = Trials(
                np.hstack(rasters) if len(rasters) > 1 else rasters[0],  # one needs no copy
                bin=self.dt,
                start=-before * self.dt,
                table=own[0].labels,
                channels=channels.iloc[at],
            )
        if any(one.kind == "continuous" for one in sessions.values()):
            for one in sessions.values():
                one.kind = "continuous"
        return sessions


@dataclass
class _Site:
    data: np.ndarray  # trials x samples
    labels: pd.DataFrame
    info: dict[str, Any]
    onset: int  # the sample, from 0, that starts at the aligning event

    @classmethod
    def read(cls, path: Path) -> "_Site":
        try:
            variables = read_mat(path)
            data, labels = variables.need("raster_data"), variables.need("raster_labels")
            if np.ndim(data) != 2 or data.dtype.kind not in "biuf" or not data.size:
                raise DecodekitError(f"raster_data is {summary(data)}, not trials x samples")
            if not isinstance(labels, Mapping):
                raise DecodekitError(f"raster_labels is {summary(labels)}, not a struct")
            columns: dict[str, Any] = {}
            for name in labels:
                columns |= as_columns(name, labels[name], len(data), "trial")
        except DecodekitError as error:
            raise DecodekitError(f"{path.name}: {error}", key="path") from error
        stored = variables.get("raster_site_info")
        fields = stored.items() if isinstance(stored, Mapping) else ()
        info = {name: plain(value) for name, value in fields if _is_single(value)}
        return cls(_compact(data), pd.DataFrame(columns), info, round(info.get(ALIGNMENT, 1)) - 1)


def _is_single(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.size == 1 and _is_single(value.item())
    return not isinstance(value, Mapping | Opaque)


def _compact(data: np.ndarray) -> np.ndarray:
    """Spikes are usually saved as doubles, at eight times the size that they need."""
    with np.errstate(invalid="ignore"):
        small = data.astype(np.uint8)
    return small if (small == data).all() else data
