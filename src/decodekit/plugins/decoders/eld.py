"""The empirical linear decoder."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat

from decodekit import Info, LikelihoodDecoder, Size, Unsuitable, plugin
from decodekit.plugins._citations import GRAF
from decodekit.plugins._numerics.empirical import fit_log_likelihood, inner_folds
from decodekit.plugins.decoders._population import angles_of, window_totals

Costs = Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]


@plugin
class Eld(LikelihoodDecoder):
    """The empirical linear decoder: log likelihoods from linear SVMs between neighbouring angles.

    It reads each channel's total over the window. `coef_` and `intercept_` give the log
    likelihoods (of two classes, their difference), and `C_` is the cost that was chosen.

    period: The period of the labels, if they are angles. By default the dataset's.
    C: The SVMs' cost of a margin violation, or several to choose from on held-out training trials.
    pairs: Which classes get an SVM: neighbours round the `circle` (the default for angles),
        neighbours in an open `chain`, or `all` pairs (the default for other labels).
    random_state: Seeds the split of the training trials.
    """

    citation = GRAF
    is_linear = True
    state_version = 2

    period: PositiveFloat | None = None
    C: PositiveFloat | Costs = (0.002, 0.01, 0.03, 0.1, 0.5)
    pairs: Literal["circle", "chain", "all"] | None = None
    random_state: int = 0

    def check(self, info: Info) -> None:
        super().check(info)
        if self.pairs == "circle" and not (self.period or info.period):
            raise Unsuitable("`pairs: circle` needs labels that are angles: give `period`")

    def memory(self, size: Size) -> int:
        n_pairs = size.classes * (size.classes - 1) // 2
        return 56 * size.trials * size.channels + 48 * n_pairs * (size.trials + 2 * size.channels)

    def fit(self, X: Any, y: Any, info: Any = None) -> Self:
        codes, rng = self.encode(y), np.random.default_rng(self.random_state)
        folds = inner_folds(codes, info.groups, rng)
        fitted = fit_log_likelihood(
            self._training_trials(window_totals(X), codes, rng),
            codes,
            self._pairs(self.period or info.period),
            folds,
            np.atleast_1d(self.C).tolist(),
        )
        self.set_coef(fitted.weights, fitted.offsets)
        self.C_ = fitted.C
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        return self.linear_scores(window_totals(X))

    def _training_trials(
        self, totals: np.ndarray, codes: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return totals

    def _pairs(self, period: float | None) -> tuple[np.ndarray, np.ndarray]:
        n_classes = len(self.classes_)
        layout = self.pairs or ("circle" if period else "all")
        if layout == "all" or n_classes == 2:
            first, second = np.triu_indices(n_classes, 1)
            return first, second
        order = np.argsort(angles_of(self.classes_) % period) if period else np.arange(n_classes)
        return (order, np.roll(order, -1)) if layout == "circle" else (order[:-1], order[1:])
