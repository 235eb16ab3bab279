import numpy as np

from decodekit import Metric, Prediction, Target
from decodekit.tools import differences


class MedianError(Metric):
    """The median distance from the truth, in the target's unit: Euclidean, or round the circle."""

    greater_is_better = False
    needs = "values"
    only_for = "numbers"
    bounds = (0, np.inf)

    def score_stack(self, truth: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        errors = differences(prediction.values, truth, target.period)
        return np.median(np.sqrt(np.einsum("...d,...d->...", errors, errors)), axis=-1)
