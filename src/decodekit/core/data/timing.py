"""Turns a request's window and bin into whole samples of data that is already sampled."""

import math
from dataclasses import dataclass

import numpy as np

from decodekit.core.basics.units import BIN_TOLERANCE, tidy, whole_bins
from decodekit.core.data.info import Kind
from decodekit.errors import DecodekitError
from decodekit.io.binning import rebinned


@dataclass(frozen=True)
class Grid:
    """`n_bins` bins of `factor` samples each, from sample `first`, which is at `start` seconds."""

    first: int
    n_bins: int
    factor: int
    start: float
    bin: float | None
    kind: Kind
    notes: tuple[str, ...] = ()

    @property
    def length(self) -> int:
        return self.n_bins * self.factor

    def dtype(self, of_samples: np.dtype) -> np.dtype:
        """A type that holds the bins without overflow."""
        return of_samples if self.factor == 1 else np.result_type(of_samples, np.float32)

    def binned(self, samples: np.ndarray) -> np.ndarray:
        return rebinned(samples, self.factor, self.dtype(samples.dtype), self.kind != "counts")


def sample_grid(
    origin: float,
    dt: float,
    window: tuple[float, float],
    bin: float | None,
    kind: Kind,
    asked: bool = True,
) -> Grid:
    """The whole bins inside `window`, for samples whose edges are at `origin` + i * `dt`.

    Bins of counts cannot be split, so their window must lie on edges. A continuous signal's window
    shrinks to the nearest samples. A window that nobody `asked` for may lose a last, partial bin.
    """
    factor = bin_factor(bin, dt)
    low, high = ((edge - origin) / dt for edge in window)
    first, stop = math.ceil(low - BIN_TOLERANCE), math.floor(high + BIN_TOLERANCE)
    on_edges = max(abs(first - low), abs(stop - high)) <= BIN_TOLERANCE
    if asked and on_edges:
        whole_bins((stop - first) * dt, factor * dt, "window")
    elif asked and kind == "counts":
        nearest = ", ".join(f"{tidy(origin + round(edge) * dt):.9g}" for edge in (low, high))
        raise DecodekitError(
            f"window: {span(window)} splits the data's {dt:g} s bins; the nearest is [{nearest}]",
            key="window",
        )
    n_bins = (stop - first) // factor
    if n_bins < 1:
        raise DecodekitError(f"{span(window)} holds no whole {factor * dt:g} s bin", key="bin")
    start, end = (origin + sample * dt for sample in (first, first + n_bins * factor))
    exact = on_edges and n_bins * factor == stop - first
    notes = () if exact else (f"the window was cut to whole bins: {span((start, end))}",)
    return Grid(first, n_bins, factor, tidy(start), float(f"{factor * dt:.15g}"), kind, notes)


def bin_factor(bin: float | None, dt: float) -> int:
    """How many samples make a bin."""
    if bin is None:
        return 1
    if bin / dt < 1 - BIN_TOLERANCE:
        raise DecodekitError(f"bin: {bin:g} s is finer than the data's {dt:g} s", key="bin")
    return whole_bins(bin, dt, "bin")


def span(window: tuple[float, float]) -> str:
    """A window in words."""
    return f"{tidy(window[0]):.7g} to {tidy(window[1]):.7g} s"


def ordered_by(onsets: np.ndarray | None) -> bool | None:
    """`Trials.ordered`: true if the onsets rise. Other rows prove nothing either way."""
    return True if onsets is not None and (np.diff(onsets) >= 0).all() else None
