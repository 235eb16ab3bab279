"""Decoding as samples arrive."""

from typing import TYPE_CHECKING, Any

import numpy as np

from decodekit.core.guards import as_trials
from decodekit.errors import DecodekitError

if TYPE_CHECKING:
    from decodekit.core.model import Model


class Stream:
    """Keeps the latest window. A decoder with a `stream()` of its own gets only the new bins."""

    def __init__(self, model: "Model") -> None:
        self._transform, self._decoder = model.transform, model.decoder
        self._n_channels, self._n_bins = len(model.layout.channels), model.layout.n_bins
        self._profile = model.layout.profile
        self._window = np.empty((self._n_channels, 0), np.float32)
        is_incremental = hasattr(self._decoder, "stream") and all(s.pointwise for s in model.stages)
        self._incremental = self._decoder.stream() if is_incremental else None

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
        self._profile.check_counts(X)
        if self._incremental is not None:
            scores = self._incremental.push(self._transform(X)[0])
            return None if scores is None else self._decoder.classes_[[np.argmax(scores)]]
        self._window = np.concatenate([self._window, X[0]], axis=1)[:, -self._n_bins :]
        if self._window.shape[1] < self._n_bins:
            return None
        return self._decoder.predict(self._transform(self._window[None]))
