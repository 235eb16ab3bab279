"""Base classes of the three stages: scikit-learn estimators over trials x channels x time.

A subclass writes `fit` and `predict` or `transform` for 3-D floats. The bases wrap those methods,
so that input checks, `classes_` and `info` are handled once.
"""

from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import TransformerTags

from decodekit.core.guards import as_trials, cached_names, guard_methods
from decodekit.core.info import Info
from decodekit.core.size import Size
from decodekit.core.trials import plain_labels
from decodekit.core.view import TrialView
from decodekit.errors import DecodekitError, Unsuitable, listing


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
    # A fit takes seconds, so worker processes are worth starting at once.
    costly: ClassVar[bool] = False
    # The source of the method, for the report's methods paragraph.
    citation: ClassVar[str] = ""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        guard_methods(cls)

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

    def memory(self, size: Size) -> int:
        """About the most bytes that it takes to fit and apply it, besides its input."""
        return 2 * size.bytes

    def tables(self) -> dict[str, dict[str, Any]]:
        """What the last fit wants in `results.tables`: table name to equally long columns."""
        return {}

    def _begin_fit(self, X: Any, y: np.ndarray | None) -> None:
        for name in cached_names(self):
            delattr(self, name)
        self.input_shape_ = tuple(X.shape[1:])
        self.n_features_in_ = X.shape[1]

    def _checked(self, X: Any) -> Any:
        if not hasattr(self, "input_shape_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        X = as_trials(X, lazily=self.reads_lazily)
        compared = 1 if getattr(self, "pointwise", False) else 2  # such a stage takes any length
        if X.shape[1 : 1 + compared] != self.input_shape_[:compared]:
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

    def fitted_memory(self, size: Size) -> int:
        """About the bytes that it holds once fitted. A job keeps its fits, for other rows."""
        return 16 * size.channels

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
    # It uses labels only in `resample`, and learns nothing from them.
    resamples: ClassVar[bool] = False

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

    def memory(self, size: Size) -> int:
        return 0 if self.reads_lazily else super().memory(size)

    def transform(self, X: Any) -> Any:
        return X.keep(self.selected) if isinstance(X, TrialView) else X[:, self.selected]

    def output_info(self, info: Info) -> Info:
        assert info.channels is not None
        kept = self.selected if hasattr(self, "ranking_") else slice(self.k)
        return replace(info, channels=info.channels.iloc[kept])
