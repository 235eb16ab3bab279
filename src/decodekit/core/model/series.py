"""A fitted pipeline that follows a series: through a whole recording, or as bins arrive."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.data.recording import Bins, Recording, as_rows
from decodekit.core.data.trials import Trials
from decodekit.core.data.view import TrialView
from decodekit.core.model.model import Model
from decodekit.core.model.new_files import read_new
from decodekit.core.model.new_trials import Layout
from decodekit.core.model.stream import checked_samples, passed_through
from decodekit.core.stages.series import SeriesDecoder
from decodekit.core.stages.transformers import Transformer
from decodekit.errors import DecodekitError
from decodekit.numerics.runs import run_starts


class SeriesStream:
    """One unbroken segment. Start a new stream after a break."""

    def __init__(
        self, stages: Sequence[Transformer], decoder: SeriesDecoder, layout: Layout
    ) -> None:
        self._stages, self._decoder, self._layout = stages, decoder, layout
        self._tracker, self._n_bins = decoder.tracker(1), 0
        self._latest = np.empty((0, len(layout.outputs)))

    def push(self, samples: Any) -> np.ndarray:
        """Add channels x new bins (or one bin, as a vector), and get outputs x new bins.

        With `lookahead`, estimates come that much later, so the first pushes return fewer.
        """
        if np.shape(samples) == (len(self._layout.channels), 0):
            return self._latest[:0].T
        bins = passed_through(self._stages, checked_samples(samples, self._layout).T)
        points = self._tracker.push(np.ascontiguousarray(bins[:, :, 0], np.float32)[None])[0]
        values, too_early = self._decoder.values_of(points), self._decoder.delay_ - self._n_bins
        self._latest, self._n_bins = values[-1:].copy(), self._n_bins + len(values)
        return values[max(0, too_early) :].T

    def finish(self) -> np.ndarray:
        """The estimates that `lookahead` still holds back, as `predict` gives them."""
        return self._latest.repeat(min(self._decoder.delay_, self._n_bins), axis=0).T


@dataclass(eq=False)
class SeriesModel(Model):
    """What `dk.fit` gives for a target in every bin."""

    def predict(self, X: Any, *, same_channels: bool = False) -> np.ndarray:
        """Outputs x time, of channels x time or of a `Recording`, which is matched by channel id.

        Of trials, it is trials x outputs x time. A bin that cannot be used gets NaN.
        """
        return self._in_shape_of(X, same_channels, self.decoder.follow)

    def predict_posterior(self, X: Any, *, same_channels: bool = False) -> np.ndarray:
        """States x time of probabilities. `places_` has the value of each state."""
        self._require_posteriors()
        return self._in_shape_of(X, same_channels, lambda *s: self.decoder.posteriors(*s)[0])

    @property
    def places_(self) -> np.ndarray:
        """Outputs x states."""
        self._require_posteriors()
        return self.decoder.values_of(self.decoder.places_).T

    def predict_file(
        self, path: str | PathLike, *, same_channels: bool = False
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A table of `time` and each output for a data file, and what was excluded."""
        bins = _as_bins(read_new(Path(path), self.layout, same_channels=same_channels))
        values = self.decoder.follow(*self._series(bins))
        table = pd.DataFrame(bins.names | dict(zip(self._titles(), values.T, strict=True)))
        return table, bins.excluded[bins.excluded["what"] != "channel"]

    def stream(self) -> SeriesStream:  # type: ignore[override]
        """A new stream, whose estimates equal those of `predict`."""
        return SeriesStream(self.stages, self.decoder, self.layout)

    def _titles(self) -> list[str]:
        return [f"predicted_{n}" if n in ("time", "trial") else n for n in self.layout.outputs]

    def _require_posteriors(self) -> None:
        if not self.decoder.gives_posteriors:
            raise DecodekitError(f"{self.entries[-1]['type']} gives no posteriors")

    def _series(self, bins: Bins) -> tuple[Any, np.ndarray]:
        self.layout.profile.check_series(bins.data)
        activity: Any = TrialView(bins.data, np.arange(len(bins)))
        return self.transform(activity), run_starts(bins.segments)

    def _in_shape_of(self, X: Any, same_channels: bool, function: Any) -> np.ndarray:
        given = X if isinstance(X, Trials | Recording) else self.layout.bare_series(X)
        matched = self.layout.matched(given, same_channels=same_channels)
        found = function(*self._series(_as_bins(matched)))
        if isinstance(given, Trials):
            whole = np.full((len(given), found.shape[1], matched.data.shape[2]), np.nan)
            rows = given.table.index.get_indexer_for(matched.table.index)
            whole[rows] = found.reshape(len(matched), -1, found.shape[1]).swapaxes(1, 2)
            return whole
        factor = round(matched.bin / given.bin)
        whole = np.full((found.shape[1], len(given) // factor), np.nan)
        whole[:, np.searchsorted(given.times, matched.times - given.bin / 4) // factor] = found.T
        return whole


def _as_bins(data: Trials | Recording) -> Any:
    return as_rows(data, is_series=True)
