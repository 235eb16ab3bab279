"""Base classes of the three stages: scikit-learn estimators over trials x channels x time.

A subclass writes `fit` and `predict` or `transform` for 3-D floats. The bases wrap those methods,
so that input checks, `classes_` and `info` are handled here and nowhere else.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, wraps
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import TransformerTags

from decodekit.core.info import Info, numbered_channels
from decodekit.core.trials import plain_labels
from decodekit.core.view import TrialView, as_float
from decodekit.errors import DecodekitError, Unsuitable, listing

_READERS = ("predict", "predict_proba", "predict_angle", "decision_function", "class_scores")


class Stage(BaseEstimator):
    """What selectors, denoisers and decoders share. The class attributes are tags."""

    needs_counts: ClassVar[bool] = False
    needs_nonnegative: ClassVar[bool] = False
    needs_period: ClassVar[bool] = False
    needs_simultaneous: ClassVar[bool] = False
    # True unless declared otherwise: a wrong False would make permutation tests too lenient.
    uses_labels: ClassVar[bool] = True
    # `fit` takes a TrialView as it is, and reads it a batch of trials at a time.
    reads_lazily: ClassVar[bool] = False
    # The source of the method, for the report's methods paragraph.
    citation: ClassVar[str] = ""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        wrappers = {"fit": _fitting, "transform": _transforming} | dict.fromkeys(_READERS, _reading)
        for name, wrap in wrappers.items():
            if inspect.isfunction(method := vars(cls).get(name)):
                setattr(cls, name, wrap(method))

    def check(self, info: Info) -> None:
        """Raise `Unsuitable` if this stage cannot work on such input. Runs before any fit."""
        if self.needs_counts and info.kind == "continuous":
            raise Unsuitable("needs spike counts, but its input is continuous")
        if (self.needs_counts or self.needs_nonnegative) and info.signed:
            raise Unsuitable("needs non-negative input, but its input is signed")
        if self.needs_period and not (getattr(self, "period", None) or info.period):
            raise Unsuitable("needs labels that are angles: give `period`, such as 360")
        if self.needs_simultaneous and not info.simultaneous:
            raise Unsuitable("needs simultaneously recorded channels, not a pseudo-population")

    def tables(self) -> dict[str, dict[str, Any]]:
        """What the last fit wants in `results.tables`: table name to equally long columns."""
        return {}

    def _begin_fit(self, X: Any, y: np.ndarray | None) -> None:
        for name in cached_names(type(self)):
            vars(self).pop(name, None)
        self.input_shape_ = tuple(X.shape[1:])
        self.n_features_in_ = X.shape[1]

    def _checked(self, X: Any) -> Any:
        if not hasattr(self, "input_shape_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        X = as_trials(X, lazily=self.reads_lazily)
        if X.shape[1:] != self.input_shape_:
            raise DecodekitError(
                "fitted on {} channels x {} bins, but got {} x {}".format(
                    *self.input_shape_, *X.shape[1:]
                )
            )
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class Decoder(ClassifierMixin, Stage):
    """Predicts a label from a trial. Write `fit` and `predict`; `classes_` is set before `fit`."""

    classes_: np.ndarray

    def fit(self, X: Any, y: Any, info: Any = None) -> Self:
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, for labels of any type."""
        return float(np.average(self.predict(X) == plain_labels(y), weights=sample_weight))

    def encode(self, y: np.ndarray) -> np.ndarray:
        """Each label's position in `classes_`."""
        return np.searchsorted(self.classes_, y)

    def _begin_fit(self, X: Any, y: np.ndarray | None) -> None:
        super()._begin_fit(X, y)
        self.classes_ = np.unique(np.asarray(y))
        if len(self.classes_) < 2:
            raise DecodekitError(f"a decoder needs two classes, but got: {listing(self.classes_)}")


class ScoringDecoder(Decoder):
    """A decoder that gives every class a score and predicts the highest."""

    def class_scores(self, X: Any) -> np.ndarray:
        """Trials x classes, also for two classes."""
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.class_scores(X).argmax(axis=1)]

    def decision_function(self, X: Any) -> np.ndarray:
        """Class scores; for two classes their difference, as in scikit-learn."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


class LikelihoodDecoder(ScoringDecoder):
    """A decoder whose class scores are log probabilities, up to a constant per trial."""

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self.class_scores(X).astype(float), axis=1)


class Transformer(Stage):
    """A stage that returns trials."""

    # Each output bin depends on the same input bin alone, so a stream may transform new bins only.
    pointwise: ClassVar[bool] = False

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        raise NotImplementedError

    def fit_transform(self, X: Any, y: Any = None, info: Info | None = None) -> Any:
        """Fit, and return the trials that the next stage is to be trained on."""
        return self.fit(X, y, info).transform(X)

    def output_info(self, info: Info) -> Info:
        """The description of this stage's output. Must work before `fit`, too."""
        return info

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags()
        return tags


class Denoiser(Transformer):
    """Changes the values of trials. Write `transform`, and `fit` if anything is learnt."""

    output_kind: ClassVar[Literal["counts", "continuous", "same"]] = "continuous"
    # Non-negative input gives non-negative output.
    keeps_sign: ClassVar[bool] = False
    # `fit` learns nothing from the values, so all trials can be transformed once for all folds.
    stateless: ClassVar[bool] = False

    @property
    def uses_test_labels(self) -> bool:
        """Whether the loop should also `resample` test trials. True only for controls."""
        return False

    def resample(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Rearrange transformed trials within their classes before the next stage is trained."""
        return X

    def fit_transform(self, X: Any, y: Any = None, info: Info | None = None) -> Any:
        return self.resample(super().fit_transform(X, y, info), y)

    def output_info(self, info: Info) -> Info:
        if self.output_kind == "same":
            return info
        signed = self.output_kind != "counts" and (info.signed if self.keeps_sign else True)
        return replace(info, kind=self.output_kind, signed=signed)


class Selector(Transformer):
    """Keeps the `k` best channels, in their original order.

    `fit` sets `ranking_`, the positions of all candidate channels, best first. It must not depend
    on `k`: one fit serves every `k` of a spec.
    """

    pointwise = True
    k: int
    ranking_: np.ndarray

    @property
    def selected(self) -> np.ndarray:
        """The positions of the channels that are kept."""
        return np.sort(np.asarray(self.ranking_)[: self.k])

    def check(self, info: Info) -> None:
        super().check(info)
        if self.k > info.n_channels:
            raise Unsuitable(f"k is {self.k}, but there are only {info.n_channels} channels")

    def transform(self, X: Any) -> Any:
        return X.keep(self.selected) if isinstance(X, TrialView) else X[:, self.selected]

    def output_info(self, info: Info) -> Info:
        assert info.channels is not None
        kept = self.selected if hasattr(self, "ranking_") else slice(self.k)
        return replace(info, channels=info.channels.iloc[kept])


def as_trials(X: Any, *, lazily: bool = False) -> Any:
    """`X` as finite floats, trials x channels x time."""
    if isinstance(X, TrialView):  # its values were checked when they were loaded
        return X if lazily else X[:]
    X = np.asarray(X)
    if X.ndim not in (2, 3) or X.dtype.kind not in "biuf" or not X.size:
        raise DecodekitError(
            "expected real numbers, trials x channels x time or trials x channels; "
            f"got shape {X.shape} of {X.dtype}"
        )
    if X.dtype.kind == "f" and not np.isfinite(X).all():
        raise DecodekitError("the input holds NaN or infinite values")
    return as_float(X if X.ndim == 3 else X[:, :, None])


@cache
def cached_names(cls: type) -> list[str]:
    """A class's cached properties: derived from the fit, so dropped on refitting and saving."""
    return [name for name in dir(cls) if isinstance(getattr(cls, name, None), cached_property)]


def _completed(info: Info | None, X: Any, stage: Stage) -> Info:
    info = info or Info()
    if info.channels is None:
        info = replace(info, channels=numbered_channels(X.shape[1]))
    if info.signed is None and (stage.needs_counts or stage.needs_nonnegative):
        info = replace(info, signed=bool((X[:] < 0).any()))
    return info if info.n_bins == X.shape[2] else replace(info, n_bins=X.shape[2])


def _fitting(fit: Callable) -> Callable:
    wants_info = "info" in inspect.signature(fit).parameters

    @wraps(fit, updated=())
    def checked_fit(self: Stage, X: Any, y: Any = None, info: Info | None = None) -> Stage:
        X = as_trials(X, lazily=self.reads_lazily)
        if y is not None:
            y = plain_labels(y)
            if y.shape != (len(X),):
                raise DecodekitError(f"got {len(X)} trials but labels of shape {y.shape}")
            if y.dtype.kind == "f" and np.isnan(y).any():
                raise DecodekitError("the labels hold NaN")
        info = _completed(info, X, self)
        self.check(info)
        self._begin_fit(X, y)
        fit(self, X, y, **({"info": info} if wants_info else {}))
        return self

    return checked_fit


def _reading(method: Callable) -> Callable:
    @wraps(method)
    def checked(self: Stage, X: Any) -> Any:
        return method(self, self._checked(X))

    return checked


def _transforming(transform: Callable) -> Callable:
    @wraps(transform)
    def checked(self: Stage, X: Any) -> Any:
        output = transform(self, self._checked(X))
        if output.ndim == 2:
            output = output[:, :, None]
        return output.reshape(len(output), -1) if np.ndim(X) == 2 else output

    return checked
