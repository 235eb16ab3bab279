import numpy as np

from decodekit import Metric, Prediction, Target


class BalancedAccuracy(Metric):
    """The mean over classes of the share of their trials that are predicted correctly."""

    needs = "values"
    only_for = "classes"
    bounds = (0, 1)
    is_share = weighs_cells = True
    unit = "fraction correct"

    def score_stack(self, truth: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        weights = target.equal_weights(truth, prediction.rows)
        return np.einsum("...pm,pm->...p", prediction.values == truth, weights).round(12)

    def chance(self, truth: np.ndarray) -> float:
        return 1 / len(np.unique(truth))
