"""The checks wrapped round every stage's `fit`, `transform` and `predict`."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import column_or_1d

from decodekit.core.basics.parameters import check_arguments
from decodekit.core.data.info import Info, numbered_channels
from decodekit.core.data.trials import plain_labels
from decodekit.core.data.view import TrialView, as_float
from decodekit.errors import DecodekitError, listing

_OUTER_INFO = "_info_of_fit_transform"
_READERS = ("predict", "predict_proba", "predict_angle", "decision_function", "class_scores")


def guard_methods(cls: type) -> None:
    """Wrap the methods that `cls` itself defines."""
    wrappers: dict[str, Callable] = {"fit": _fitting, "transform": _transforming}
    wrappers |= dict.fromkeys(_READERS, _reading)
    for name, wrap in wrappers.items():
        if inspect.isfunction(method := vars(cls).get(name)):
            setattr(cls, name, wrap(method))


def as_trials(X: Any, *, lazily: bool = False) -> Any:
    """`X` as finite floats, trials x channels x time."""
    if isinstance(X, TrialView):  # its values were checked when they were loaded
        return X if lazily else X[:]
    if not isinstance(X, np.ndarray) and issparse(X):
        raise DecodekitError("sparse input is not supported: pass X.toarray()")
    X = np.asarray(X)
    X = X.astype(float) if X.dtype == object else X
    if X.ndim not in (2, 3) or X.dtype.kind not in "biuf" or not X.size:
        hint = ". Complex data not supported" * (X.dtype.kind == "c")
        hint += ". Reshape your data: one trial is X[None]" * (X.ndim == 1)
        raise DecodekitError(
            "expected real numbers, trials x channels x time or trials x channels; "
            f"got shape {X.shape} of {X.dtype}{hint}"
        )
    if X.dtype.kind == "f" and not np.isfinite(X).all():
        raise DecodekitError("the input holds NaN or infinite values")
    return as_float(X if X.ndim == 3 else X[:, :, None])


def _column_names(X: Any) -> np.ndarray | None:
    """Of a table whose columns are all named by text, as in scikit-learn."""
    if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
        return X.columns.to_numpy(object)
    return None


def check_columns(X: Any, fitted: np.ndarray) -> None:
    if (names := _column_names(X)) is not None and not np.array_equal(names, fitted):
        raise DecodekitError(f"fitted on the columns {listing(fitted)}, but got {listing(names)}")


def _completed(info: Info | None, X: Any, stage: Any) -> Info:
    if not isinstance(info := Info() if info is None else info, Info):
        raise TypeError("the third argument of fit is a dk.Info; give other arguments by name")
    if info.channels is None:
        info = replace(info, channels=numbered_channels(X.shape[1]))
    if info.signed is None and (stage.needs_counts or stage.needs_nonnegative):
        info = replace(info, signed=bool((X[:] < 0).any()))
    return info if info.n_bins == X.shape[2] else replace(info, n_bins=X.shape[2])


def checked_labels(y: Any, n_trials: int) -> np.ndarray | None:
    if y is None:
        return None
    y = plain_labels(y)
    if y.shape == (n_trials, 1):
        y = column_or_1d(y, warn=True)
    if y.shape != (n_trials,):
        raise DecodekitError(f"got {n_trials} trials but labels of shape {y.shape}")
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise DecodekitError("the labels hold NaN or infinite values")
    return y


def _begun(stage: Any, X: Any, y: Any, info: Info | None) -> tuple[Any, Any, Info]:
    """Check the parameters and the input of a fit, and forget the last one."""
    check_arguments(type(stage), stage._parameters())
    X = as_trials(X, lazily=stage.reads_lazily)
    y = stage._checked_labels(y, len(X))
    info = _completed(vars(stage).get(_OUTER_INFO) if info is None else info, X, stage)
    stage.check(info)
    stage._begin_fit(X, y, info)
    return X, y, info


def _fitting(method: Callable, *, transforms: bool = False) -> Callable:
    wants_info = "info" in inspect.signature(method).parameters

    @wraps(method, updated=())
    def checked(self: Any, X: Any, y: Any = None, info: Info | None = None, **more: Any) -> Any:
        trials, y, info = _begun(self, X, y, info)
        with _remembering(self, info) if transforms else nullcontext():
            output = method(self, trials, y, **more, **({"info": info} if wants_info else {}))
        vars(self).pop("feature_names_in_", None)
        if (names := _column_names(X)) is not None:
            self.feature_names_in_ = names
        return _shaped_like(X, output) if transforms else self

    return checked


def fit_transforming(method: Callable) -> Callable:
    """For a subclass's own `fit_transform`. The base's needs none: it calls guarded methods."""
    return _fitting(method, transforms=True)


@contextmanager
def _remembering(stage: Any, info: Info) -> Iterator[None]:
    """For a `self.fit(X, y)` inside `fit_transform`, which would otherwise lose `info`."""
    vars(stage)[_OUTER_INFO] = info
    try:
        yield
    finally:
        vars(stage).pop(_OUTER_INFO, None)


def _shaped_like(X: Any, output: Any) -> Any:
    """With two axes if `X` has two, and otherwise with three."""
    if (X.ndim if isinstance(X, TrialView) else np.asarray(X).ndim) == 2:
        return output.reshape(len(output), -1)
    return output[:, :, None] if output.ndim == 2 else output


def _reading(method: Callable) -> Callable:
    @wraps(method)
    def checked(self: Any, X: Any) -> Any:
        return method(self, self._checked(X))

    return checked


def _transforming(transform: Callable) -> Callable:
    @wraps(transform)
    def checked(self: Any, X: Any) -> Any:
        return _shaped_like(X, transform(self, self._checked(X)))

    return checked
