import numpy as np

from decodekit import Metric, Prediction, Target


class BalancedAccuracy(Metric):
    """The mean over classes of the share of their trials that are predicted correctly."""

    needs = "values"
    only_for = "classes"
    bounds = (0, 1)
    is_share = True
    unit = "fraction correct"

    def score_stack(self, truth: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        cells = truth + target.n_outputs * np.arange(len(truth))[:, None]
        sizes = np.bincount(cells.ravel(), minlength=len(truth) * target.n_outputs)
        n_present = np.count_nonzero(sizes.reshape(len(truth), -1), axis=1)[:, None]
        weights = 1 / (sizes[cells] * n_present)
        return np.einsum("...pm,pm->...p", prediction.values == truth, weights).round(12)

    def chance(self, truth: np.ndarray) -> float:
        return 1 / len(np.unique(truth))
