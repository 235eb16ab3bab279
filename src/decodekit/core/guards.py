"""The checks wrapped round every stage's `fit`, `transform` and `predict`."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any

import numpy as np

from decodekit.core.info import Info, numbered_channels
from decodekit.core.trials import plain_labels
from decodekit.core.view import TrialView, as_float
from decodekit.errors import DecodekitError

_READERS = ("predict", "predict_proba", "predict_angle", "decision_function", "class_scores")


def guard_methods(cls: type) -> None:
    """Wrap the methods that `cls` itself defines."""
    wrappers = {"fit": _fitting, "transform": _transforming} | dict.fromkeys(_READERS, _reading)
    for name, wrap in wrappers.items():
        if inspect.isfunction(method := vars(cls).get(name)):
            setattr(cls, name, wrap(method))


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


def cached_names(stage: object) -> set[str]:
    """A stage's cached properties: derived from the fit, so dropped on refitting and saving."""
    cls = type(stage)
    return {name for name in vars(stage) if isinstance(getattr(cls, name, None), cached_property)}


def _completed(info: Info | None, X: Any, stage: Any) -> Info:
    info = info or Info()
    if info.channels is None:
        info = replace(info, channels=numbered_channels(X.shape[1]))
    if info.signed is None and (stage.needs_counts or stage.needs_nonnegative):
        info = replace(info, signed=bool((X[:] < 0).any()))
    return info if info.n_bins == X.shape[2] else replace(info, n_bins=X.shape[2])


def _fitting(fit: Callable) -> Callable:
    wants_info = "info" in inspect.signature(fit).parameters

    @wraps(fit, updated=())
    def checked_fit(self: Any, X: Any, y: Any = None, info: Info | None = None) -> Any:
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
    def checked(self: Any, X: Any) -> Any:
        return method(self, self._checked(X))

    return checked


def _transforming(transform: Callable) -> Callable:
    @wraps(transform)
    def checked(self: Any, X: Any) -> Any:
        output = transform(self, self._checked(X))
        if output.ndim == 2:
            output = output[:, :, None]
        return output.reshape(len(output), -1) if np.ndim(X) == 2 else output

    return checked
