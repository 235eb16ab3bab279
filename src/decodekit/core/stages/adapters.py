"""Lets plain scikit-learn estimators serve as decoders, denoisers and selectors."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import OneToOneFeatureMixin, clone
from sklearn.utils.metaestimators import available_if

from decodekit.core.data.channel_units import levelled
from decodekit.core.data.info import Info, feature_table
from decodekit.core.stages.decoders import Decoder
from decodekit.core.stages.regressors import Regressor, Space
from decodekit.core.stages.stage import Stage
from decodekit.core.stages.transformers import Denoiser, Selector
from decodekit.errors import Unsuitable
from decodekit.numerics.classes import codes_of


class Adapter(Stage):
    gains_: np.ndarray | None = None  # the estimator cannot know the channels' units

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def check(self, info: Info) -> None:
        try:  # scikit-learn would check its parameters only in `fit`
            self.estimator._validate_params()
        except ValueError as error:
            raise Unsuitable(str(error)) from error
        except AttributeError:  # it declares no constraints
            return

    def flat(self, X: np.ndarray) -> np.ndarray:
        return levelled(X, self.gains_).reshape(len(X), -1)

    def start_fit(self, X: np.ndarray, info: Info) -> np.ndarray:
        """Set `estimator_` to an unfitted copy, and return its input."""
        self.gains_ = info.unit_gains(X)
        self.estimator_ = clone(self.estimator, safe=False)
        return self.flat(X)


class ClassifierAdapter(Adapter, Decoder):
    """Gives a scikit-learn classifier flattened trials, and labels as whole numbers."""

    # scikit-learn's way to declare a method is to have it.
    @property
    def gives_scores(self) -> bool:  # type: ignore[override]
        is_by_pair = vars(self.estimator).get("decision_function_shape") == "ovo"
        return hasattr(self.estimator, "decision_function") and not is_by_pair

    @property
    def gives_probabilities(self) -> bool:  # type: ignore[override]
        return hasattr(self.estimator, "predict_proba")

    def fit(self, X: Any, y: Any, info: Any = None, **more: Any) -> Self:
        flat = self.start_fit(X, info)
        self.estimator_.fit(flat, self.encode(y), **more)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[np.asarray(self.estimator_.predict(self.flat(X)), dtype=int)]

    @available_if(lambda self: self.gives_scores)
    def decision_function(self, X: Any) -> np.ndarray:
        return self.estimator_.decision_function(self.flat(self._checked(X)))

    @available_if(lambda self: self.gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(self.flat(self._checked(X)))


class RegressorAdapter(Adapter, Regressor):
    """Fits a scikit-learn regressor on flattened trials, once for each dimension of the target."""

    def fit_points(self, X: Any, points: np.ndarray, info: Info) -> None:
        flat, space = self.start_fit(X, info), Space(**self.space_)
        unfitted = self.__dict__.pop("estimator_")
        self.estimators_ = [clone(unfitted, safe=False) for _ in points.T]
        for estimator, column in zip(self.estimators_, space.unscaled(points).T, strict=True):
            estimator.fit(flat, column)

    def predict_points(self, X: Any) -> np.ndarray:
        columns = [np.ravel(estimator.predict(self.flat(X))) for estimator in self.estimators_]
        return Space(**self.space_).scaled(np.column_stack(columns))


class TransformerAdapter(Adapter, Denoiser):
    """Gives a scikit-learn transformer flattened trials.

    Its output is features without a time axis, unless it declares one output for each input.
    """

    state_version = 2
    keeps_size_as_layout_ = False

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        flat = self.start_fit(X, info)
        self.estimator_.fit(flat, None if y is None else codes_of(y))
        return self

    def fit_transform(self, X: Any, y: Any = None, info: Any = None) -> Any:
        if not hasattr(self.estimator, "fit_transform"):
            return super().fit_transform(X, y, info)
        flat = self.start_fit(X, info)
        return self._shaped(
            self.estimator_.fit_transform(flat, None if y is None else codes_of(y)), X
        )

    def transform(self, X: Any) -> Any:
        return self._shaped(self.estimator_.transform(self.flat(X)), X)

    def output_info(self, info: Info) -> Info:
        info = super().output_info(info)
        if self._is_one_to_one:
            return info
        features = feature_table(info.n_channels * info.n_bins)  # how many shows only in the fit
        return replace(info, channels=features, n_bins=1, bin=None, times=None)

    def set_state(self, state: dict[str, Any], version: int) -> None:
        super().set_state(state, version)
        if version == 1:  # the stages after it were fitted on such output as channels x bins
            self.keeps_size_as_layout_ = True

    @property
    def _is_one_to_one(self) -> bool:
        is_declared = vars(self.estimator).get("feature_names_out") == "one-to-one"
        return is_declared or isinstance(self.estimator, OneToOneFeatureMixin)

    def _shaped(self, output: Any, X: np.ndarray) -> np.ndarray:
        output = output.toarray() if issparse(output) else np.asarray(output)
        keeps_layout = self._is_one_to_one or self.keeps_size_as_layout_
        return output.reshape(X.shape) if keeps_layout and output.size == X.size else output


class SelectorAdapter(Adapter, Selector):
    """Gives a scikit-learn feature selector each channel's mean, and keeps those that it keeps."""

    k: Any = None  # its own business, and known only after the fit

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        means = self.start_fit(X, info).reshape(X.shape).mean(axis=2)
        self.ranking_ = self.estimator_.fit(means, codes_of(y)).get_support(indices=True)
        if not len(self.ranking_):
            raise Unsuitable(f"{type(self.estimator).__name__} kept no channel")
        return self
