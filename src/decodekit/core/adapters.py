"""Lets plain scikit-learn estimators serve as decoders and denoisers."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from decodekit.core.channel_units import levelled
from decodekit.core.estimators import Decoder, Denoiser, Selector, Stage
from decodekit.core.info import Info
from decodekit.core.registry import Plugin
from decodekit.errors import DecodekitError, Unsuitable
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

    def fit_clone(self, X: np.ndarray, codes: np.ndarray | None, info: Info) -> Self:
        self.gains_ = info.unit_gains(X)
        self.estimator_ = clone(self.estimator, safe=False)
        self.estimator_.fit(self.flat(X), codes)
        return self


class ClassifierAdapter(Adapter, Decoder):
    """Gives a scikit-learn classifier flattened trials, and labels as whole numbers."""

    def fit(self, X: Any, y: Any, info: Any = None) -> Self:
        return self.fit_clone(X, self.encode(y), info)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[np.asarray(self.estimator_.predict(self.flat(X)), dtype=int)]


class TransformerAdapter(Adapter, Denoiser):
    """Gives a scikit-learn transformer flattened trials."""

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        return self.fit_clone(X, None if y is None else codes_of(y), info)

    def transform(self, X: Any) -> Any:
        output = np.asarray(self.estimator_.transform(self.flat(X)))
        return output.reshape(X.shape) if output.size == X.size else output


def as_plugin(plugin: Plugin, instance: Any) -> Any:
    """`instance`, adapted if it is not built on the base class of its kind."""
    if plugin.kind == "decoder" and not isinstance(instance, Decoder):
        return ClassifierAdapter(instance)
    if plugin.kind == "denoiser" and not isinstance(instance, Denoiser):
        return TransformerAdapter(instance)
    if plugin.kind == "selector" and not isinstance(instance, Selector):
        raise DecodekitError(f"the selector {plugin.full_name} must subclass dk.Selector")
    return instance
