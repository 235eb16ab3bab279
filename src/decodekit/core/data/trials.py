"""The one container: trials x channels x time, with what is known about each axis."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from decodekit.core.basics.chunks import CACHE_BYTES, trial_chunks
from decodekit.core.basics.units import seconds, tidy
from decodekit.core.data.behaviour import output_names, unmasked
from decodekit.core.data.info import Info, Kind, numbered_channels
from decodekit.errors import DecodekitError, listing, unknown
from decodekit.io.mapping import safe_for_joblib

EXCLUDED_COLUMNS = ["what", "id", "reason"]
NOT_PICKED = "id is not among those picked"
MOST_COORDINATES = 3  # a target of trials x more than these, as many as the bins, is a series


def exclusion_table(excluded: Any) -> pd.DataFrame:
    if isinstance(excluded, pd.DataFrame):
        return excluded
    return pd.DataFrame(list(excluded), columns=EXCLUDED_COLUMNS, dtype=object)


def has_no_ids(table: pd.DataFrame) -> bool:
    """Whether its index is the one that pandas gives to a table without any."""
    index = table.index
    is_counting = isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)
    return is_counting and index.name is None


def plain_labels(labels: Any) -> np.ndarray:
    """Labels as a NumPy array of numbers or text; objects only where their types are mixed."""
    values = np.asarray(labels)
    if values.dtype.kind == "S":
        return np.char.decode(values, "utf-8")
    if values.dtype == object and all(isinstance(value, str) for value in values.flat):
        return values.astype(str)
    return values


@dataclass(eq=False, repr=False)
class Trials:
    """Trials of population activity.

    data: trials x channels x time. Two axes mean one time bin.
    labels: one per trial. Without them, the spec's `label` names a column of `table`.
    target: in place of labels, numbers to decode: one per trial, trials x outputs, or a series,
        trials x outputs x time. `outputs` may name them.
    bin: the width of a bin in seconds, or None where there is no time axis.
    start: the left edge of the first bin, from the aligning event.
    kind: "counts" or "continuous". By default, non-negative whole numbers are counts.
    table, channels: a row per trial and per channel, indexed by the file's own ids.
    period: labels or targets are angles that repeat after this much.
    onsets: each trial's aligning event on the recording's clock, if the file has one.
    ordered: whether the trials' order is that of the recording: of `onsets`, or else of the rows.
        By default it is taken to be, but trials that are sorted by class then get no p value.
    simultaneous: channels were recorded together, so noise correlations are real. If not, those
        with the same `session` in the channel table were.
    confound: of a pseudo-population, why drift in its sessions cannot be told from the labels.
    simulated: the data come from a simulation, and results must say so.
    subject: the animal or person. A model refuses another's data unless told otherwise.
    numbered: the channels' ids only count them, so a model cannot match channels by them.
        By default, true if `channels` has no index of its own.
    excluded: the trials and channels left out: a table of `what` ("trial", "channel", or a "span"
        of time), `id` and `reason`, which may be given as a list of such triples.
    notes: what else a reader should know about the load.
    """

    data: np.ndarray
    labels: np.ndarray = None  # type: ignore[assignment]
    _: KW_ONLY
    target: np.ndarray = None  # type: ignore[assignment]
    outputs: tuple[str, ...] = ()
    bin: float | None = None
    start: float = 0.0
    kind: Kind = None  # type: ignore[assignment]
    table: pd.DataFrame = None
    channels: pd.DataFrame = None
    period: float | None = None
    onsets: np.ndarray | None = None
    ordered: bool | None = None
    simultaneous: bool = True
    confound: str = ""
    simulated: bool = False
    subject: str | None = None
    numbered: bool = None  # type: ignore[assignment]
    excluded: Any = ()
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.data = np.asanyarray(self.data)
        if self.data.ndim == 2:
            self.data = self.data[:, :, None]
        if self.data.ndim != 3 or self.data.dtype.kind not in "biuf" or not self.data.size:
            raise DecodekitError(
                "data must be real numbers, trials x channels x time, with no empty axis; "
                f"got shape {self.data.shape} of {self.data.dtype}"
            )
        self.data = safe_for_joblib(self.data)
        n_trials, n_channels, _ = self.data.shape
        self.bin, self.start = seconds(self.bin), seconds(self.start)
        if self.bin is not None and not self.bin > 0:
            raise DecodekitError(f"bin must be positive, not {self.bin}", key="bin")
        self.table = _axis_table(self.table, n_trials, "trial")
        if self.numbered is None:
            self.numbered = self.channels is None or has_no_ids(pd.DataFrame(self.channels))
        self.channels = _axis_table(self.channels, n_channels, "channel")
        self.excluded = exclusion_table(self.excluded)
        if self.labels is not None:
            self.labels = _one_per_trial(plain_labels(self.labels), n_trials, "labels")
        if self.target is not None:
            if self.labels is not None and self.period:
                raise DecodekitError(
                    "`period` could describe the labels or the target; put the other in `table`"
                )
            self.target = self._checked_target(unmasked(self.target))
            count = 1 if self.target.ndim == 1 else self.target.shape[1]
            self.outputs = output_names("target", count, self.outputs)
        if self.onsets is not None:
            self.onsets = _one_per_trial(np.asarray(self.onsets, float), n_trials, "onsets")
        if self.kind is None:
            self.kind = "counts" if self._holds_counts() else "continuous"
        elif self.kind not in ("counts", "continuous"):
            raise DecodekitError(unknown("kind", self.kind, ["counts", "continuous"]), key="kind")

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, which: Any) -> Self:
        """Some trials, by a mask, positions or a slice. The others are listed as excluded."""
        try:
            rows = np.atleast_1d(np.arange(len(self))[which])
        except IndexError as error:
            if isinstance(which, int):  # this ends a `for` loop
                raise
            raise DecodekitError(f"cannot pick these of {len(self)} trials: {error}") from None
        if rows.ndim > 1 or not len(rows):
            raise DecodekitError("pick at least one trial, along one axis; `data` is the array")
        others = [("trial", id_, NOT_PICKED) for id_ in self.table.index.delete(rows)]
        picked = replace(self.among(rows), excluded=[*self.excluded.to_numpy(), *others])
        if self.onsets is None and (np.diff(rows) < 0).any():
            picked.ordered = False  # the rows were all that was known of it
        return picked

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.data, dtype, copy=copy)  # NumPy would otherwise index without end

    def among(self, rows: np.ndarray) -> Self:
        """The trials at these positions, with no record of the others."""
        per_trial = {name: vars(self)[name] for name in ("data", "labels", "target", "onsets")}
        picked = {name: array[rows] for name, array in per_trial.items() if array is not None}
        return replace(self, table=self.table.iloc[rows], **picked)

    @property
    def times(self) -> np.ndarray:
        """The left edge of each bin, in seconds."""
        return tidy(self.start + (self.bin or 0.0) * np.arange(self.data.shape[2]))

    @property
    def stop(self) -> float:
        """The right edge of the last bin."""
        return tidy(self.start + (self.bin or 0.0) * self.data.shape[2])

    @property
    def has_series(self) -> bool:
        """Whether it has a target in each bin."""
        return self.target is not None and self.target.ndim == 3

    @cached_property
    def signed(self) -> bool:
        """Whether any value is negative."""
        return self.data.dtype.kind in "if" and bool(np.fmin.reduce(self.data, axis=None) < 0)

    def info(self, window: slice = slice(None)) -> Info:
        """What a stage is told about these bins."""
        times = self.times[window]
        return Info(
            bin=self.bin,
            times=times,
            channels=self.channels,
            period=self.period,
            kind=self.kind,
            n_bins=len(times),
            signed=self.signed,
            simultaneous=self.simultaneous,
            target="classes" if self.target is None else "values",
        )

    def class_counts(self) -> pd.Series:
        """Trials per label."""
        return pd.Series(self.labels, name="label").value_counts().sort_index()

    @classmethod
    def from_mne(cls, epochs: Any, *, all_channels: bool = False) -> Self:
        """The epochs that survive MNE's rejection, labelled by their event names.

        all_channels: keep those that are marked bad or do not record the brain, such as EOG.
        """
        from decodekit.core.data.epochs import fields_of_epochs

        return cls(**fields_of_epochs(epochs, all_channels))

    def to_mne(self) -> Any:
        """These trials as `mne.EpochsArray`."""
        from decodekit.core.data.epochs import to_epochs

        return to_epochs(self)

    def __repr__(self) -> str:
        return in_words(self, self._facts())

    def _repr_html_(self) -> str:
        return pd.Series(self._facts() | _target_and_exclusions(self)).to_frame("Trials").to_html()

    def _facts(self) -> dict[str, str]:
        shape = "{} trials x {} channels x {} bins".format(*self.data.shape)
        facts = {"data": f"{shape}, {self.kind}" + (", simulated" if self.simulated else "")}
        if self.bin:
            facts["time"] = f"{self.start:g} to {self.stop:g} s in bins of {self.bin:g} s"
        if self.labels is not None:
            facts["labels"] = listing(f"{k} ({n})" for k, n in self.class_counts().items())
        return facts

    def _checked_target(self, target: np.ndarray) -> np.ndarray:
        n_trials, _, n_bins = self.data.shape
        if target.shape == (n_trials, n_bins) and n_bins > MOST_COORDINATES:
            target = target[:, None]
        fits = target.shape[:1] == (n_trials,) and target.shape[2:] in ((), (n_bins,))
        if not fits or not target.size or target.dtype.kind not in "biuf":
            raise DecodekitError(
                f"the target must be numbers: one for each of the {n_trials} trials, trials x "
                f"outputs, or trials x outputs x {n_bins} bins; it has shape {target.shape} of "
                f"{target.dtype}"
            )
        return target.astype(float)

    def _holds_counts(self) -> bool:
        if self.data.dtype.kind != "f":
            return not self.signed
        blocks = (self.data[chunk] for chunk in trial_chunks(self.data, CACHE_BYTES))
        # Written so that NaN, which is excluded later, decides nothing.
        return not any(((block < 0) | (block > np.floor(block))).any() for block in blocks)


def in_words(data: Any, facts: dict[str, str]) -> str:
    """How trials or a recording are printed."""
    lines = (f"  {k}: {v}\n" for k, v in (facts | _target_and_exclusions(data)).items())
    return f"<{type(data).__name__}\n{''.join(lines)}>"


def _target_and_exclusions(data: Any) -> dict[str, str]:
    facts = {}
    if data.target is not None:
        facts["target"] = listing(data.outputs) + f", period {data.period or 0:g}" * bool(
            data.period
        )
    if len(data.excluded):
        counts = data.excluded["what"].value_counts()
        facts["excluded"] = listing(f"{n} {what}s" for what, n in counts.items())
    return facts


def _axis_table(table: pd.DataFrame | Mapping | None, length: int, axis: str) -> pd.DataFrame:
    frame = numbered_channels(length) if table is None else pd.DataFrame(table)
    if len(frame) != length:
        raise DecodekitError(f"the data has {length} {axis}s but its table has {len(frame)} rows")
    return frame.rename_axis(None).copy()


def _one_per_trial(values: np.ndarray, n_trials: int, name: str) -> np.ndarray:
    if values.shape != (n_trials,):
        raise DecodekitError(
            f"{name} must hold one value for each of the {n_trials} trials, "
            f"but have shape {values.shape}"
        )
    return values.copy()  # never a view of a memory map: only `data` is safely sent as one
