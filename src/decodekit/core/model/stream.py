"""Decoding as samples arrive."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from decodekit.core.model.new_trials import Layout
from decodekit.core.stages.guards import as_trials
from decodekit.core.stages.transformers import Transformer
from decodekit.errors import DecodekitError


def passed_through(stages: Sequence[Transformer], X: np.ndarray) -> np.ndarray:
    for stage in stages:
        X = stage.transform(X)
    return X


def checked_samples(samples: Any, layout: Layout) -> np.ndarray:
    """What was pushed, as 1 x channels x new bins."""
    samples, n_channels = np.asarray(samples), len(layout.channels)
    if samples.ndim not in (1, 2) or len(samples) != n_channels:
        raise DecodekitError(
            f"push takes {n_channels} channels x new bins; got shape {samples.shape}"
        )
    X = as_trials(samples[None])
    layout.profile.check_counts(X)
    return X


class Stream:
    """Keeps the latest window. A decoder that `streams` gets only the new bins."""

    def __init__(self, stages: Sequence[Transformer], decoder: Any, layout: Layout) -> None:
        self._transform, self._decoder = partial(passed_through, stages), decoder
        self._n_channels, self._n_bins = len(layout.channels), layout.n_bins
        self._layout = layout
        self._window = np.empty((self._n_channels, 0), np.float32)
        is_incremental = getattr(decoder, "streams", False) and all(
            stage.pointwise for stage in stages
        )
        self._incremental = self._decoder.stream() if is_incremental else None

    def push(self, samples: Any) -> np.ndarray | None:
        """Add channels x new bins (or one bin, as a vector).

        Returns None until a window is full, then `predict` of the latest window: an array of one.
        """
        X = checked_samples(samples, self._layout)
        if self._incremental is not None:
            scores = self._incremental.push(self._transform(X)[0])
            return None if scores is None else self._decoder.classes_[[np.argmax(scores)]]
        self._window = np.concatenate([self._window, X[0]], axis=1)[:, -self._n_bins :]
        if self._window.shape[1] < self._n_bins:
            return None
        return self._decoder.predict(self._transform(self._window[None]))
