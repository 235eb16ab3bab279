"""Behavioural series, events and timestamps among a lab's own arrays."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from decodekit import Behaviour, DecodekitError, UnknownSeries
from decodekit.plugins._formats.variables import leaves, plain, summary
from decodekit.tools import BIN_TOLERANCE, blaming, listing, sample_width

Find = Callable[[str], Any]  # what lies at a path


@dataclass
class Clocks:
    """Of continuous data, and of the series beside it. The fields are the spec's keys."""

    find: Find
    start: float
    dt: float
    target_times: str | None
    target_dt: float | None
    targets: list[str]

    def edges(self, times: str | None, n_samples: int) -> np.ndarray:
        """Where each sample of the data begins."""
        if times is None:
            return self.start + self.dt * np.arange(n_samples)
        with blaming("times"):
            edges = self._vector(times)
            if len(edges) != n_samples or not (np.diff(edges) >= 0).all():
                raise DecodekitError(f"{times} must rise, with one for each of {n_samples} samples")
            if not np.diff(edges).all():
                edges = _refined(edges, self.dt, times)
            if abs(sample_width(edges) / self.dt - 1) > 0.01:
                message = f"{times} steps by {sample_width(edges):g} s, but `dt` is {self.dt:g} s"
                raise DecodekitError(message)
        return edges

    def behaviour(self, edges: np.ndarray, name: str) -> Behaviour:
        """On the target's own clock if it fits that, and otherwise on the data's."""
        values = self._samples(name)
        is_target = name in {*self.targets, *(re.sub(r"_\d+$", "", one) for one in self.targets)}
        if self.target_times:
            times = self._vector(self.target_times)
            if len(values) == len(times) or len(values) != len(edges):
                return Behaviour(name, values, times)
        elif self.target_dt and (is_target or len(values) != len(edges)):
            centres = edges[0] + (np.arange(len(values)) + 0.5) * self.target_dt
            return Behaviour(name, values, centres)
        if len(values) != len(edges):
            raise DecodekitError(
                f"{name} has {len(values)} samples, but the data has {len(edges)}. A series with "
                "its own clock needs `target_times` or `target_dt`"
            )
        return Behaviour(name, values, edges + self.dt / 2)

    def _samples(self, path: str) -> np.ndarray:
        """Samples x outputs. A series has far more of the first, whichever way round it is."""
        try:
            found = self.find(path)
        except DecodekitError as error:
            raise UnknownSeries(str(error)) from error
        if not isinstance(found, np.ndarray) or found.dtype.kind not in "biuf" or found.ndim > 2:
            held = "a list" if isinstance(found, list) else summary(found)
            raise DecodekitError(f"{path} must be a vector or matrix of numbers, not {held}")
        found = np.atleast_2d(found)
        return found if found.shape[0] >= found.shape[1] else found.T

    def _vector(self, path: str) -> np.ndarray:
        """A vector, or one output of a matrix, as name_2."""

        def whole(name: str) -> Behaviour:
            return Behaviour(name, values := self._samples(name), np.arange(len(values)))

        if len((found := Behaviour.named(path, whole)).outputs) > 1:
            raise DecodekitError(f"{path} is not a vector; choose from {listing(found.outputs)}")
        return found.values[:, 0]


def event_samples(found: Any, path: str, first_index: int | None, n_samples: int) -> np.ndarray:
    with blaming("events"):
        if isinstance(found, np.ndarray) and found.size != max(found.shape, default=1):
            raise DecodekitError(f"{path} must be a vector, but has shape {found.shape}")
        stored = np.hstack([plain(item) for item in leaves(found)])
        if stored.dtype.kind not in "iuf":
            raise DecodekitError(f"{path} must hold sample indices, not {stored.dtype}")
        samples = stored.astype(float) - (first_index or 0)
        known = samples[np.isfinite(samples)]
        if (np.abs(known - known.round()) > BIN_TOLERANCE).any():
            raise DecodekitError(f"{path} must hold whole sample indices; are they seconds?")
        if (known == -1).any() and first_index == 1 and (known[1:] != -1).all():
            raise DecodekitError(f"{path} starts at 0, which does not fit first_index: 1")
        if (known >= n_samples).sum() > len(known) / 2:
            raise DecodekitError(
                f"{path} runs to {known.max():g}, but the time axis has {n_samples} samples; "
                "are the axes in the right order?"
            )
    return samples.round()


def _refined(coarse: np.ndarray, dt: float, name: str) -> np.ndarray:
    """From a clock that ticks more slowly than the samples come, and so tells only their gaps."""
    steps = np.diff(coarse)
    tick = np.median(steps[steps > 0]) if steps.any() else dt
    begins = np.r_[True, steps > 2.5 * tick]
    firsts = np.flatnonzero(begins)[np.cumsum(begins) - 1]
    edges = coarse[firsts] + dt * (np.arange(len(coarse)) - firsts)
    if abs(edges - coarse).max() > 2 * tick or not (np.diff(edges) > 0).all():
        raise DecodekitError(
            f"{name} has repeated times, and does not keep pace with `dt`, {dt:g} s"
        )
    return edges


def is_per_trial(found: Any, n_trials: int) -> bool:
    return isinstance(found, np.ndarray) and max(found.shape, default=0) == n_trials


def within_trials(
    find: Find, names: list[str], axes: Sequence[str], shape: tuple[int, ...]
) -> dict[str, Any]:
    """`target` and `outputs` for `Trials`, of the named arrays that are laid out like the data."""
    named = {}
    for name in names:
        for path in (name, re.sub(r"_\d+$", "", name)):
            found = None
            with suppress(DecodekitError):  # it may be a column of the trials
                found = find(path)
            with blaming("target"):
                series = _like_data(found, path, axes, shape)
            for number, output in enumerate([] if series is None else series.swapaxes(0, 1), 1):
                named[
                    path if series is not None and series.shape[1] == 1 else f"{path}_{number}"
                ] = output
    return {"target": np.stack([*named.values()], axis=1), "outputs": tuple(named)} if named else {}


def _like_data(found: Any, name: str, axes: Sequence[str], shape: tuple[int, ...]) -> Any:
    """As trials x outputs x time, if it has the data's axes, with outputs in place of channels."""
    if not isinstance(found, np.ndarray) or sorted(axes) != ["channel", "time", "trial"]:
        return None
    if found.ndim not in (2, 3):
        return None
    whole = found if found.ndim == 3 else np.expand_dims(found, axes.index("channel"))
    series = whole.transpose([axes.index(axis) for axis in ("trial", "channel", "time")])
    if (len(series), series.shape[2]) == (shape[0], shape[2]) and shape[2] > 1:
        return series
    if found.ndim == 3:
        raise DecodekitError(
            f"{name} is {summary(found)}, but a series needs the data's {shape[0]} trials and "
            f"{shape[2]} samples, in the order of `axes`"
        )
    return None
