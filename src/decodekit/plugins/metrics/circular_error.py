import numpy as np

from decodekit import Metric, Prediction, Target, Unsuitable
from decodekit.tools import circular_difference


class CircularError(Metric):
    """The mean distance, the short way round, between predicted and true angle, in their unit."""

    greater_is_better = False
    needs = "values"
    bounds = (0, np.inf)
    weighs_cells = True

    def check(self, target: Target) -> None:
        if not target.period:
            raise Unsuitable("needs labels that are angles: give the dataset a `period`")

    def score_stack(self, truth: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        assert target.period
        if target.is_continuous:
            return abs(circular_difference(prediction.values, truth, target.period)).mean((-2, -1))
        angles = prediction.classes
        errors = abs(circular_difference(angles[:, None], angles, target.period))
        return target.mean(errors[prediction.values, truth], truth, prediction.rows)
