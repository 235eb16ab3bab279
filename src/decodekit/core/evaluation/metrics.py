"""Scores of predicted classes, and what guessing would score."""

from dataclasses import dataclass

import numpy as np

from decodekit.numerics.circular import circular_difference

LOWER_IS_BETTER = {"circular_error"}


@dataclass(frozen=True)
class Scorer:
    """`classes` are the labels that class positions stand for."""

    classes: np.ndarray
    period: float | None

    @property
    def names(self) -> list[str]:
        return ["accuracy", "balanced_accuracy", *(["circular_error"] if self.period else [])]

    def score(self, predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """`predicted` is ... x P x trials and `truth` P x trials; the result ... x P x metrics."""
        labeling = np.arange(len(truth))[:, None]
        cells = truth + labeling * len(self.classes)
        sizes = np.bincount(cells.ravel(), minlength=len(truth) * len(self.classes))
        n_present = np.count_nonzero(sizes.reshape(len(truth), -1), axis=1)[:, None]
        hits = predicted == truth
        balanced = np.einsum("...pm,pm->...p", hits, 1 / (sizes[cells] * n_present))
        scores = [np.count_nonzero(hits, axis=-1) / truth.shape[1], balanced.round(12)]
        if self.period:
            scores.append(self._errors()[predicted, truth].mean(axis=-1))
        return np.stack(scores, axis=-1)

    def chance(self, truth: np.ndarray) -> np.ndarray:
        """What the best constant guess scores."""
        shares = np.bincount(truth, minlength=len(self.classes)) / len(truth)
        levels = [shares.max(), 1 / np.count_nonzero(shares)]
        return np.array([*levels, (self._errors() @ shares).min()] if self.period else levels)

    def _errors(self) -> np.ndarray:
        assert self.period
        return abs(circular_difference(self.classes[:, None], self.classes, self.period))
