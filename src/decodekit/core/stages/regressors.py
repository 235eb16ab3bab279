"""The contracts of decoders whose target is one number, vector or angle for each trial."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin

from decodekit.core.data.info import Info, TargetKind
from decodekit.core.data.prediction import Output
from decodekit.core.data.targets import Target
from decodekit.core.stages.stack import LinearReadout, Readout, Stack
from decodekit.core.stages.stacked import Stacking
from decodekit.core.stages.stage import Stage
from decodekit.errors import DecodekitError
from decodekit.numerics.circular import as_points, as_values


@dataclass(frozen=True)
class Space:
    """Between a target's values and the points that a regressor learns.

    Points are centred, and have a mean variance of 1. An angle is its cosine and sine, and an
    output that never changes is left out.
    """

    period: float | None
    mean: np.ndarray
    sd: float
    varies: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, period: float | None) -> Self:
        raw = as_points(values[~np.isnan(values[:, 0])], period)
        lowest, highest = raw.min(axis=0), raw.max(axis=0)
        varies = highest > lowest
        varies[0] |= not varies.any()
        sd = float(np.sqrt(raw[:, varies].var(axis=0).mean())) or 1.0
        return cls(period, raw.mean(axis=0), sd, varies, lowest, highest)

    def points(self, values: np.ndarray) -> np.ndarray:
        return self.scaled(as_points(values, self.period)[:, self.varies])

    def scaled(self, raw: np.ndarray) -> np.ndarray:
        return (raw - self.mean[self.varies]) / self.sd

    def unscaled(self, points: np.ndarray) -> np.ndarray:
        return self.mean[self.varies] + self.sd * points.astype(float)

    def values(self, points: np.ndarray, *, clip: bool) -> np.ndarray:
        if points.shape[1:] != (self.varies.sum(),):
            raise DecodekitError(
                f"the decoder learnt points of {self.varies.sum()} dimensions, "
                f"but returned shape {points.shape}"
            )
        raw = np.tile(self.mean, (len(points), 1))
        raw[:, self.varies] = self.unscaled(points)
        if clip and not self.period:
            raw.clip(self.lowest, self.highest, out=raw)
        return as_values(raw, self.period)


class Regressor(RegressorMixin, Stage):
    """Predicts numbers from a trial. Write `fit_points` and `predict_points`.

    The base turns values into points and back, and keeps predictions within the training range.
    """

    clip: bool = True
    # For a series it is trained on at most this many of the windows, evenly spaced.
    most_windows: ClassVar[int | None] = None
    given_outputs: ClassVar[frozenset[Output]] = frozenset()
    is_linear = is_likelihood = gives_scores = False

    def fit_points(self, X: Any, points: np.ndarray, info: Info) -> None:
        """Learn trials x dimensions, which are centred and have a mean variance of 1."""
        raise NotImplementedError

    def predict_points(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, info: Any = None) -> Self:
        self.fit_points(X, self._points_to_learn(y, info), info)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._shaped(self.values_of(self.predict_points(X)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """scikit-learn's R² of the rows that have a target; for angles, of their unit vectors."""
        from sklearn.metrics import r2_score  # slow to import, and no run needs it

        predicted, period = self.predict(X), self.space_["period"]
        true = checked_target(y, len(predicted)).reshape(len(predicted), -1)
        is_known = np.isfinite(true).all(axis=1)
        return r2_score(
            *(as_points(one[is_known], period) for one in (true, predicted.reshape(true.shape))),
            sample_weight=None if sample_weight is None else np.asarray(sample_weight)[is_known],
            multioutput="variance_weighted" if period else "uniform_average",
        )

    def regressor(self, target: TargetKind) -> "Regressor":
        """What decodes this kind of target in its place."""
        return self

    def values_of(self, points: np.ndarray) -> np.ndarray:
        """Rows x outputs, in the target's own unit."""
        return Space(**self.space_).values(points, clip=self.clip)

    def points_of(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `values_of`."""
        return Space(**self.space_).points(values)

    def _points_to_learn(self, y: np.ndarray, info: Info) -> np.ndarray:
        values, self.is_vector_ = y.reshape(len(y), -1), y.ndim == 1
        space = Space.of(values, getattr(self, "period", None) or info.period)
        self.space_ = vars(space)
        return space.points(values)

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0] if self.is_vector_ else values

    def _checked_labels(self, y: Any, n_trials: int) -> np.ndarray:
        if not np.isfinite(y := checked_target(y, n_trials)).all():
            raise DecodekitError("the target holds NaN or infinite values")
        return y

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def checked_target(y: Any, n_rows: int) -> np.ndarray:
    if y is None:
        raise DecodekitError("a decoder requires y to be passed, but the target y is None")
    y = np.asarray(y)
    y = y.astype(float) if y.dtype == object else y
    if y.dtype.kind not in "biuf" or y.ndim not in (1, 2) or len(y) != n_rows:
        raise DecodekitError(
            f"the target must be numbers, {n_rows} or {n_rows} x outputs; "
            f"got shape {y.shape} of {y.dtype}"
        )
    return np.ascontiguousarray(y, float)


@dataclass(frozen=True)
class _Clipped:
    readout: Readout
    lowest: np.ndarray  # P x K
    highest: np.ndarray

    def decide(self, X: np.ndarray) -> np.ndarray:
        return self.readout.decide(X).clip(self.lowest, self.highest)


class LinearRegressor(Stacking, Regressor):
    """A linear regressor on the fast path. Write `fit_stack` and nothing else."""

    def fit_stack(self, stack: Stack, points: np.ndarray) -> Iterator[LinearReadout]:
        """Yield one readout for each of `stack.trains`, in order.

        `points` is labelings x trials x dimensions, neither centred nor scaled. Only training
        trials may be used.
        """
        raise NotImplementedError

    def readouts(self, stack: Stack, labelings: np.ndarray, target: Target) -> Iterator[Readout]:
        points = as_points(labelings, target.period)
        for train, readout in zip(stack.trains, self.fit_stack(stack, points), strict=True):
            known = points[:, train]
            is_free = target.period or not self.clip
            yield readout if is_free else _Clipped(readout, known.min(axis=1), known.max(axis=1))

    def fit_points(self, X: Any, points: np.ndarray, info: Info) -> None:
        readout = next(self.fit_stack(self.stack_of_one(X), points[None]))
        self.weights_, self.offsets_ = readout.weights[0, :, 0], readout.offsets[0, 0]

    def predict_points(self, X: Any) -> np.ndarray:
        return self.features(X) @ self.weights_ + self.offsets_
