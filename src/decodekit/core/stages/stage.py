"""The base of the three stages: scikit-learn estimators over trials x channels x time.

A subclass writes `fit` and `predict` or `transform` for 3-D floats. The bases wrap those methods,
so that input checks, `classes_` and `info` are handled once.
"""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from decodekit.core.basics.parameters import signature
from decodekit.core.data.info import Info
from decodekit.core.data.size import Size
from decodekit.core.stages.guards import as_trials, check_columns, checked_labels, guard_methods
from decodekit.errors import DecodekitError, Unsuitable

BASE_STATE = ("input_shape_", "n_features_in_", "classes_", "space_", "is_vector_")


class Stage(BaseEstimator):
    """What selectors, denoisers and decoders share. The class attributes are tags."""

    needs_counts: ClassVar[bool] = False
    needs_nonnegative: ClassVar[bool] = False
    needs_period: ClassVar[bool] = False
    needs_simultaneous: ClassVar[bool] = False
    # It works along a trial's bins, so it would do nothing to a series, whose rows are single bins.
    needs_trials: ClassVar[bool] = False
    # True unless declared otherwise: a wrong False would make permutation tests too lenient.
    uses_labels: ClassVar[bool] = True
    # `fit` takes a TrialView as it is, and reads it a batch of trials at a time.
    reads_lazily: ClassVar[bool] = False
    # A fit takes seconds, so worker processes are worth starting at once.
    costly: ClassVar[bool] = False
    # The source of the method, for the report's methods paragraph.
    citation: ClassVar[str] = ""
    # Of what `get_state` returns. Raise it when that changes, and let `set_state` take the old.
    state_version: ClassVar[int] = 1

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        guard_methods(cls)

    def check(self, info: Info) -> None:
        """Raise `Unsuitable` if this stage cannot work on such input. Runs before any fit."""
        if self.needs_counts and info.kind == "continuous":
            raise Unsuitable("needs spike counts, but its input is continuous")
        if (self.needs_counts or self.needs_nonnegative) and info.signed:
            raise Unsuitable("needs non-negative input, but its input is signed")
        if self.needs_period and not (self._parameters().get("period") or info.period):
            raise Unsuitable("needs labels that are angles: give `period`, such as 360")
        if self.needs_trials and info.target == "series":
            raise Unsuitable("works within trials, but a series is decoded bin by bin")
        if self.needs_simultaneous and not info.simultaneous:
            raise Unsuitable("needs simultaneously recorded channels, not a pseudo-population")

    def memory(self, size: Size) -> int:
        """About the most bytes that it takes to fit and apply it, besides its input."""
        return 2 * size.bytes

    def tables(self) -> dict[str, dict[str, Any]]:
        """What the last fit wants in `results.tables`: table name to equally long columns."""
        return {}

    def get_state(self) -> dict[str, Any]:
        """What a model saves of the fitted stage. By default, the attributes that `fit` set."""
        rebuilt = {*self._parameters(), *self._cached_names()}
        return {name: value for name, value in vars(self).items() if name not in rebuilt}

    def set_state(self, state: dict[str, Any], version: int) -> None:
        """Become fitted, from what `get_state` returned when `state_version` was `version`."""
        self.__dict__.update(state)

    def _whole_state(self) -> dict[str, Any]:
        """With what the base classes set, whatever the stage itself saves."""
        return self.get_state() | {
            name: vars(self)[name] for name in BASE_STATE if name in vars(self)
        }

    def _restore(self, state: dict[str, Any], version: int) -> None:
        """The inverse of `_whole_state`."""
        self.__dict__.update({name: state.pop(name) for name in BASE_STATE if name in state})
        self.set_state(state, version)

    def _checked_labels(self, y: Any, n_trials: int) -> np.ndarray | None:
        return checked_labels(y, n_trials)

    @property
    def _is_fitted(self) -> bool:
        return "input_shape_" in vars(self)

    def _parameters(self) -> dict[str, Any]:
        cls: type = type(self)
        return {name: vars(self)[name] for name in signature(cls) if name in vars(self)}

    def _cached_names(self) -> set[str]:
        """Cached properties derive from the fit, so they are dropped on refitting and saving."""
        cls = type(self)
        return {name for name in vars(self) if isinstance(getattr(cls, name, 0), cached_property)}

    def _begin_fit(self, X: Any, y: np.ndarray | None, info: Info) -> None:
        for name in self._cached_names():
            delattr(self, name)
        self.input_shape_ = tuple(X.shape[1:])
        self.n_features_in_ = X.shape[1]

    def _takes(self, shape: tuple[int, ...]) -> bool:
        """Whether the fitted stage can be applied to channels x bins of this shape."""
        return shape == self.input_shape_

    def _checked(self, X: Any) -> Any:
        if not self._is_fitted:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        if "feature_names_in_" in vars(self):
            check_columns(X, self.feature_names_in_)
        X = as_trials(X, lazily=self.reads_lazily)
        if self._takes(X.shape[1:]):
            return X
        message = "fitted on {} channels x {} bins, but got {} x {}".format(
            *self.input_shape_, *X.shape[1:]
        )
        if X.shape[2] == self.input_shape_[1] == 1:  # a table, so also in scikit-learn's words
            message += (
                f": X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        raise DecodekitError(message)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.positive_only = self.needs_counts or self.needs_nonnegative
        return tags
