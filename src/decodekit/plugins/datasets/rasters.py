"""Sites that were recorded one at a time, joined into a pseudo-population."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from decodekit import Dataset, DecodekitError, Description, Duration, Request, Trials, plugin
from decodekit.plugins._formats.mat import Opaque, read_mat
from decodekit.plugins._formats.variables import plain, summary
from decodekit.plugins.datasets._array_layout import as_columns
from decodekit.tools import (
    Selection,
    allocate,
    cleaned,
    column,
    least_loss,
    listing,
    matching,
    spelled,
)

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
    seed: picks the trials and their pairing.
    """

    citation = "Meyers 2013, The Neural Decoding Toolbox, Front Neuroinform 7:8"

    recording_keys = ("path",)

    path: Path
    dt: Duration = 0.001
    match: list[str] | None = None
    repeats: PositiveInt | None = None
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
        rows_of, conditions = self._conditions(sites, channels, request)
        counts = np.array([[len(rows) for rows in rows_of[site]] for site in channels.rows])
        taken = counts.min(axis=0).clip(max=self.repeats)
        self._check_enough(taken.sum(), counts.sum(axis=1), conditions)

        kept = [sites[site] for site in channels.rows]
        before = min(site.onset for site in kept)
        length = before + min(site.data.shape[1] - site.onset for site in kept)
        dtype = np.result_type(*{site.data.dtype for site in kept})
        data = allocate((int(taken.sum()), len(kept), max(length, 0)), dtype)
        for position, (number, site) in enumerate(zip(channels.rows, kept, strict=True)):
            rng = np.random.default_rng([self.seed, number])
            picks = [rng.permutation(r)[:n] for r, n in zip(rows_of[number], taken, strict=True)]
            first = site.onset - before
            data[:, position] = site.data[np.concatenate(picks), first : first + length]
        return Trials(
            data,
            bin=self.dt,
            start=-before * self.dt,
            table=conditions.iloc[np.repeat(np.arange(len(taken)), taken)].reset_index(drop=True),
            channels=channels.kept,
            ordered=False,
            simultaneous=False,
            excluded=channels.dropped,
            notes=_notes(counts, taken, conditions),
        )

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

    def _conditions(
        self, sites: list["_Site"], channels: Selection, request: Request
    ) -> tuple[dict[int, list[np.ndarray]], pd.DataFrame]:
        """Each site's trials per condition. Sites that lack a usual condition are excluded."""
        tables = {number: sites[number].labels for number in channels.rows}
        pooled = pd.concat(tables, join="inner")
        names = self.match or list(pooled)
        if not names:
            raise DecodekitError("the sites have no label column in common", key="path")
        pooled = pd.DataFrame({name: cleaned(column(pooled, name, "match")) for name in names})
        codes = pooled.groupby(names, dropna=False).ngroup()
        conditions = pooled.groupby(codes.to_numpy()).first()
        by_site = {number: codes[number].to_numpy() for number in tables}
        counts = np.array([np.bincount(c, minlength=len(conditions)) for c in by_site.values()])
        filters = {name: wanted for name, wanted in request.trials.items() if name in names}
        usual = (counts > 0).mean(axis=0) >= 0.5
        needed = usual & matching(conditions, filters, "trials") & conditions.notna().all(axis=1)
        least, counts = self.repeats or 1, counts[:, needed]
        is_short = (counts < least).any(axis=1)
        channels.drop(
            is_short,
            f"has fewer than {least} trials of some condition of {listing(names)}",
            "repeats" if self.repeats else "match",
        )
        if self.repeats is None and needed.any():
            channels.drop(_costly_sites(counts[~is_short]), "has far fewer trials than other sites")
        rows_of = {
            number: [np.flatnonzero(by_site[number] == code) for code in range(len(conditions))]
            for number in channels.rows
        }
        return rows_of, conditions

    def _check_enough(self, matched: int, recorded: np.ndarray, conditions: pd.DataFrame) -> None:
        if self.repeats is None and matched < recorded.min() / 2:
            raise DecodekitError(
                f"only {matched} of {recorded.min()} or more trials per site can be matched on "
                f"{listing(conditions)}; name fewer columns under `match`",
                key="match",
            )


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


def _costly_sites(counts: np.ndarray) -> np.ndarray:
    """Of sites x conditions, the sites that would cost the others more than they bring."""
    missing = [np.arange(trials.max())[:, None] >= trials for trials in counts.T]
    return least_loss(np.concatenate(missing))[1]


def _notes(counts: np.ndarray, taken: np.ndarray, conditions: pd.DataFrame) -> tuple[str, ...]:
    recorded = counts.sum(axis=1)
    matched = (
        f"{taken.sum()} pseudo-trials were matched on {listing(conditions)}, "
        f"from sites with {recorded.min()} to {recorded.max()} trials"
    )
    lost = ["|".join(map(spelled, row)) for row in conditions[taken == 0].itertuples(index=False)]
    return (matched, f"left out, as some sites lack them: {listing(lost)}") if lost else (matched,)


def _is_single(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.size == 1 and _is_single(value.item())
    return not isinstance(value, Mapping | Opaque)


def _compact(data: np.ndarray) -> np.ndarray:
    """Spikes are usually saved as doubles, at eight times the size that they need."""
    with np.errstate(invalid="ignore"):
        small = data.astype(np.uint8)
    return small if (small == data).all() else data
