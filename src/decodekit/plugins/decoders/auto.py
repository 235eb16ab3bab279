"""The decoder that needs no choices."""

from typing import Any, Self

import numpy as np
from pydantic import PositiveFloat

from decodekit import DecodekitError, LikelihoodDecoder, Lookahead, Regressor, Size, plugin
from decodekit.plugins._numerics.ensemble.fitting import (
    ensemble_memory,
    ensemble_scores,
    fit_ensemble,
)
from decodekit.plugins.decoders._choices import choices_table
from decodekit.tools import levelled, listing, saturated


@plugin
class Auto(Lookahead, LikelihoodDecoder):
    """An average of Gaussian and Poisson models that adapts itself to the training trials.

    It learns the time resolution, the likeness of classes, each channel's relevance and the noise
    covariance, and gives calibrated probabilities. Values that are never negative are treated as
    counts or rates, in any unit. For one number a trial it averages kernel regressions, and for a
    series it stacks causal filters.

    period: labels are angles that repeat after this much, so neighbouring classes share evidence.
        By default the dataset's.
    """

    period: PositiveFloat | None = None

    gains_ = None  # the ensemble is in their units

    def regressor(self, target: str) -> Regressor:
        from decodekit.plugins.decoders._auto_regressors import AutoForSeries, AutoForValues

        if target == "series":
            return AutoForSeries(period=self.period, lookahead=self.lookahead)
        return AutoForValues(period=self.period)

    def memory(self, size: Size) -> int:
        return size.bytes + ensemble_memory(
            size.trials, size.channels, size.bins, size.classes, size.itemsize
        )

    def fit(self, X: Any, y: Any, info: Any = None) -> Self:
        turns = self._turns(self.period or info.period)
        codes, groups = self.encode(y), info.groups
        if (unusable := _artefacts(X, codes)).any():
            X, codes = X[~unusable], codes[~unusable]
            groups = None if groups is None else groups[~unusable]
        self.gains_ = info.unit_gains(X)
        self.ensemble_ = fit_ensemble(levelled(X, self.gains_), codes, turns, groups)
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        return ensemble_scores(self.ensemble_, levelled(X, self.gains_))

    def tables(self) -> dict[str, dict[str, Any]]:
        chosen = {
            f"{model['name']} of {view['name']}: {setting}": value
            for view in self.ensemble_["views"]
            for model in view["models"]
            for setting, value in model["choices"].items()
        }
        return choices_table(chosen)

    def _turns(self, period: float | None) -> np.ndarray | None:
        if not period:
            return None
        if self.classes_.dtype.kind not in "iuf":
            raise DecodekitError(
                f"`period` needs labels that are angles, but they are: {listing(self.classes_)}",
                key="period",
            )
        return self.classes_.astype(float) / period


def _artefacts(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Saturated trials. Where they are half of a class or more, they are its response."""
    wild = saturated(X)
    return wild & (2 * np.bincount(codes, wild) < np.bincount(codes))[codes]
