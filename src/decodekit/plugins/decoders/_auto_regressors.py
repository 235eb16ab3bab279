"""What `auto` is for a continuous target."""

from typing import Any

import numpy as np

from decodekit import Info, Regressor, Series, SeriesDecoder, Size, plugin
from decodekit.plugins._numerics.smoothers import fit_smoothers, smoothed, smoothers_memory
from decodekit.plugins._numerics.tracking.stacking import (
    StackedTracker,
    fit_stacked,
    stacked_memory,
)
from decodekit.plugins.decoders._choices import choices_table


@plugin
class AutoForValues(Regressor):
    """An average of linear and kernel regressions that adapts itself to the training trials."""

    period: float | None = None

    def memory(self, size: Size) -> int:
        return size.bytes + smoothers_memory(size.trials, size.channels, size.bins)

    def fit_points(self, X: Any, points: np.ndarray, info: Info) -> None:
        self.smoothers_ = fit_smoothers(X, points, info.groups)

    def predict_points(self, X: Any) -> np.ndarray:
        return smoothed(self.smoothers_, X)

    def tables(self) -> dict[str, dict[str, Any]]:
        members = self.smoothers_["members"]
        return choices_table({f"share of {one['name']}": one["share"] for one in members})


@plugin
class AutoForSeries(SeriesDecoder):
    """A causal stack of linear filters, state-space filters and small networks."""

    period: float | None = None

    costly = True

    def memory(self, size: Size) -> int:
        return stacked_memory(size.trials, size.channels, size.classes)

    def fit_series(self, series: Series) -> None:
        self.stack_ = fit_stacked(
            series.activity,
            series.points,
            series.starts,
            bin=self.bin_,
            is_counts=series.are_counts,
            seed=0,
        )

    def tracker(self, lanes: int) -> StackedTracker:
        return StackedTracker(self.stack_, lanes)

    def tables(self) -> dict[str, dict[str, Any]]:
        return choices_table(self.stack_["choices"])
