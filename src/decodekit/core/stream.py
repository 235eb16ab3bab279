"""Decoding as samples arrive."""

from typing import Any

import numpy as np

from decodekit.core.estimators import Decoder, Transformer
from decodekit.core.guards import as_trials
from decodekit.errors import DecodekitError


class Stream:
    """Keeps the latest window. A decoder with a `stream()` of its own gets only the new bins."""

    def __init__(self, stages: list[Transformer], decoder: Decoder, n_channels: int, n_bins: int):
        self._stages, self._decoder = stages, decoder
        self._n_channels, self._n_bins = n_channels, n_bins
        self._window = np.empty((n_channels, 0), np.float32)
        is_incremental = hasattr(decoder, "stream") and all(stage.pointwise for stage in stages)
        self._incremental = decoder.stream() if is_incremental else None

    def push(self, samples: Any) -> np.ndarray | None:
        """Add channels x new bins (or one bin, as a vector).

        Returns None until a window is full, then `predict` of the latest window: an array of one.
        """
        samples = np.asarray(samples)
        if samples.ndim not in (1, 2) or len(samples) != self._n_channels:
            raise DecodekitError(
                f"push takes {self._n_channels} channels x new bins; got shape {samples.shape}"
            )
        X = as_trials(samples[None])
        if self._incremental is not None:
            scores = self._incremental.push(self._through(X)[0])
            return None if scores is None else self._decoder.classes_[[np.argmax(scores)]]
        self._window = np.concatenate([self._window, X[0]], axis=1)[:, -self._n_bins :]
        if self._window.shape[1] < self._n_bins:
            return None
        return self._decoder.predict(self._through(self._window[None]))

    def _through(self, X: np.ndarray) -> np.ndarray:
        for stage in self._stages:
            X = stage.transform(X)
        return X
