"""The contracts of selectors and denoisers."""

from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils import TransformerTags

from decodekit.core.data.info import Info
from decodekit.core.data.size import Size
from decodekit.core.data.view import TrialView
from decodekit.core.stages.guards import fit_transforming
from decodekit.core.stages.stage import Stage
from decodekit.errors import Unsuitable


class Transformer(Stage):
    """A stage that returns trials."""

    # Each output bin depends on the same input bin alone, so a stream may transform new bins only.
    pointwise: ClassVar[bool] = False
    # `fit` learns nothing from the values, so all trials can be transformed once for all folds.
    stateless: ClassVar[bool] = False
    # It uses labels only in `resample`, and learns nothing from them.
    resamples: ClassVar[bool] = False
    # It has a `fit_transform` of its own, so training trials may get more than `transform`.
    has_own_fit_transform: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "fit_transform" in vars(cls):
            cls.has_own_fit_transform = True
            cls.fit_transform = fit_transforming(cls.fit_transform)  # type: ignore[method-assign]

    def check(self, info: Info) -> None:
        super().check(info)
        if self.resamples and info.target != "classes":
            raise Unsuitable("needs repeats of a class, which a continuous target does not have")

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        raise NotImplementedError

    @property
    def uses_test_labels(self) -> bool:
        """Whether the loop should also `resample` test trials. True only for controls."""
        return False

    def resample(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Rearrange transformed trials within their classes before the next stage is trained."""
        return X

    def fit_transform(self, X: Any, y: Any = None, info: Any = None) -> Any:
        """Fit, and return the trials that the next stage is to be trained on."""
        return self.resample(self.fit(X, y, info).transform(X), y)

    def fitted_memory(self, size: Size) -> int:
        """About the bytes that it holds once fitted. A job keeps its fits, for other rows."""
        return 16 * size.channels

    def output_info(self, info: Info) -> Info:
        """The description of this stage's output. Must work before `fit`, too."""
        return info

    def _takes(self, shape: tuple[int, ...]) -> bool:
        return shape[0] == self.input_shape_[0] if self.pointwise else super()._takes(shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags()
        return tags


class Denoiser(Transformer):
    """Changes the values of trials. Write `transform`, and `fit` if anything is learnt."""

    output_kind: ClassVar[Literal["counts", "continuous", "same"]] = "continuous"
    # Non-negative input gives non-negative output.
    keeps_sign: ClassVar[bool] = False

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
    draws: int = 1  # how many random selections a run averages over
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
        kept = self.selected if self._is_fitted else slice(self.k)
        return replace(info, channels=info.channels.iloc[kept])
