"""The contracts of decoders."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from decodekit.core.data.info import Info, TargetKind
from decodekit.core.data.prediction import Output
from decodekit.core.data.targets import refuse_continuous
from decodekit.core.data.trials import plain_labels
from decodekit.core.stages.stage import Stage
from decodekit.errors import DecodekitError


class Decoder(ClassifierMixin, Stage):
    """Predicts a label from a trial. Write `fit` and `predict`; `classes_` is set before `fit`."""

    # It has `decision_function`, `predict_proba` or `predict_angle`.
    gives_scores: bool = False
    gives_probabilities: bool = False
    gives_angles: bool = False
    # Its probabilities are the softmax of its class scores.
    is_likelihood: bool = False
    # Its class scores are linear in all bins, or in the window's totals: `fit` calls `set_coef`.
    is_linear: bool = False
    # It has `stream()`, whose `push(channels x new bins)` gives the latest window's class scores.
    streams: bool = False

    classes_: np.ndarray

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # To write one of scikit-learn's two methods is to declare it.
        if "decision_function" in vars(cls) and "gives_scores" not in vars(cls):
            cls.gives_scores = True
        if "predict_proba" in vars(cls) and "gives_probabilities" not in vars(cls):
            cls.gives_probabilities, cls.is_likelihood = True, False

    @property
    def given_outputs(self) -> frozenset[Output]:
        """What its `Prediction` can hold besides `values`."""
        given: dict[Output, bool] = {
            "scores": self.gives_scores or self.gives_probabilities,
            "probabilities": self.gives_probabilities,
            "angles": self.gives_angles,
        }
        return frozenset(name for name, is_given in given.items() if is_given)

    def fit(self, X: Any, y: Any, info: Any = None) -> Self:
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def regressor(self, target: TargetKind) -> Any:
        """The `Regressor` that takes its place for "values" or a "series", if there is one."""
        return None

    def class_scores(self, X: Any) -> np.ndarray:
        """Trials x classes, also for two classes: its decision function, or log probabilities."""
        own: Any = self
        if not self.gives_scores:
            return np.log(np.maximum(own.predict_proba(X), np.finfo(float).tiny, dtype=float))
        return for_each_class(np.reshape(own.decision_function(X), (len(X), -1)), axis=1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, for labels of any type."""
        return float(np.average(self.predict(X) == plain_labels(y), weights=sample_weight))

    def encode(self, y: np.ndarray) -> np.ndarray:
        """Each label's position in `classes_`."""
        return np.searchsorted(self.classes_, y)

    def set_coef(self, weights: np.ndarray, offsets: np.ndarray) -> None:
        """Set `coef_` and `intercept_` from classes x features, and an offset for each class.

        As in scikit-learn, two classes get one row, which is positive towards the second.
        """
        if len(weights) == 2:
            weights, offsets = np.diff(weights, axis=0), np.diff(offsets)
        self.coef_, self.intercept_ = weights, offsets

    def class_coef(self) -> np.ndarray:
        """A linear decoder's weights as classes x features, also for two classes."""
        return for_each_class(self.coef_, axis=0)

    def linear_scores(self, features: np.ndarray) -> np.ndarray:
        """Trials x classes, by `coef_` and `intercept_`."""
        return for_each_class(features @ self.coef_.T + self.intercept_, axis=1)

    def set_state(self, state: dict[str, Any], version: int) -> None:
        super().set_state(state, version)
        if self.is_linear and version == 1:  # it had a row for each of two classes
            self.set_coef(self.coef_, self.intercept_)

    def _begin_fit(self, X: Any, y: np.ndarray | None, info: Info) -> None:
        if y is None:
            raise DecodekitError("a decoder requires y to be passed, but the target y is None")
        if info.classes is None:  # otherwise the run has judged the labels of all trials
            refuse_continuous(y)
        if len(classes := np.unique(y)) < 2:
            raise DecodekitError(f"a decoder needs two classes, but got one class: {classes[0]}")
        super()._begin_fit(X, y, info)
        self.classes_ = classes


class ScoringDecoder(Decoder):
    """A decoder that gives every class a score and predicts the highest."""

    def class_scores(self, X: Any) -> np.ndarray:
        """Trials x classes, also for two classes."""
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.class_scores(X).argmax(axis=1)]

    def decision_function(self, X: Any) -> np.ndarray:
        """Class scores; for two classes their difference, as in scikit-learn."""
        return as_decision_function(self.class_scores(X))


class LikelihoodDecoder(ScoringDecoder):
    """A decoder whose class scores are log probabilities, up to a constant per trial."""

    gives_probabilities = is_likelihood = True

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self.class_scores(X).astype(float), axis=1)


def as_decision_function(scores: np.ndarray) -> np.ndarray:
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def for_each_class(values: np.ndarray, axis: int) -> np.ndarray:
    """Where `axis` has only the difference between two classes, each gets half of it."""
    return np.concatenate([-values / 2, values / 2], axis) if values.shape[axis] == 1 else values
