import numpy as np

from decodekit import Metric, Prediction, Target


class Accuracy(Metric):
    """The share of trials that are predicted correctly. Chance is the largest class's share."""

    needs = "values"
    only_for = "classes"
    bounds = (0, 1)
    is_share = weighs_cells = True
    unit = "fraction correct"

    def score_stack(self, truth: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        return target.mean(prediction.values == truth, truth, prediction.rows)

    def misleads(self, target: Target) -> bool:
        """With unequal classes it rewards a decoder for ignoring the small ones."""
        return target.is_unequal
