"""Lets any regressor of trials decode a series, with the latest bins as its trial."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from decodekit.core.data.info import Info
from decodekit.core.data.size import Size
from decodekit.core.data.view import TrialView
from decodekit.core.stages.regressors import Regressor
from decodekit.core.stages.series import CHUNK_BINS, Series, SeriesDecoder

STRETCHES = 20  # of the training bins, which a regressor must not split for its own validation


class WindowTracker:
    """A tracker that applies `function` to lanes x time x channels x `length` of latest bins.

    Before a segment's start the activity is taken to be `rest`.
    """

    def __init__(self, function: Callable, rest: np.ndarray, length: int, lanes: int) -> None:
        self.function, self.length = function, length
        self.past = np.tile(rest.astype(np.float32), (lanes, length - 1, 1))

    def push(self, X: np.ndarray) -> np.ndarray:
        bins = np.concatenate([self.past, X], axis=1)
        self.past = bins[:, X.shape[1] :]
        return self.function(sliding_window_view(bins, self.length, axis=1))


class Windowed(SeriesDecoder):
    def __init__(self, inner: Regressor, history: float | None, lookahead: float) -> None:
        self.inner, self.history, self.lookahead = inner, history, lookahead

    @property
    def costly(self) -> bool:  # type: ignore[override]
        return self.inner.costly

    @property
    def citation(self) -> str:  # type: ignore[override]
        return self.inner.citation

    @property
    def state_version(self) -> int:  # type: ignore[override]
        return self.inner.state_version

    def check(self, info: Info) -> None:
        super().check(info)
        self.inner.check(self._of_windows(info, self.window(info.bin)))

    def memory(self, size: Size) -> int:
        trials = min(size.trials, self.inner.most_windows or size.trials)
        windows = replace(size, trials=trials, bins=self.window(size.bin))
        held = replace(windows, trials=2 * CHUNK_BINS) if self.inner.reads_lazily else windows
        return 2 * size.bytes + held.bytes + self.inner.memory(windows)

    def fit_series(self, series: Series) -> None:
        self.rest_, self.length_ = series.moments[0], self.window(self.bin_)
        rows = series.rows[:: -(-len(series.rows) // (self.inner.most_windows or 2**62))]
        # Each segment is laid behind a window's worth of rest.
        places = np.arange(len(series.activity))
        places += (self.length_ - 1) * np.searchsorted(series.starts, places, side="right")
        padded = np.tile(self.rest_.astype(np.float32), (places[-1] + 1, 1))
        padded[places] = series.activity
        windows = sliding_window_view(padded, self.length_, axis=0)
        groups = np.arange(len(rows)) * STRETCHES // len(rows)
        info = replace(self._of_windows(series.info, self.length_), groups=groups)
        self.inner.clip = False
        self.inner.fit(
            TrialView(windows, places[rows] - self.length_ + 1), series.points[rows], info
        )

    def tracker(self, lanes: int) -> WindowTracker:
        def estimates(windows: np.ndarray) -> np.ndarray:
            trials = windows.reshape(-1, *windows.shape[2:])
            return self.inner.predict(trials).reshape(*windows.shape[:2], -1)

        return WindowTracker(estimates, self.rest_, self.length_, lanes)

    def tables(self) -> dict[str, dict[str, Any]]:
        return self.inner.tables()

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"inner": self.inner._whole_state()}

    def set_state(self, state: dict[str, Any], version: int) -> None:
        self.inner._restore(state.pop("inner"), version)
        super().set_state(state, version)

    @staticmethod
    def _of_windows(info: Info, length: int) -> Info:
        return replace(info, n_bins=length, times=None, period=None, starts=None)
