import numpy as np

from decodekit import Metric, Prediction, Target
from decodekit.tools import as_points


class R2(Metric):
    """One minus the summed squared error over the summed variance, pooled over the outputs.

    A decoder that does worse than the mean is below 0. For angles it is that of the unit vectors,
    and chance is below 0: it is -1 if all directions are equally common.
    """

    needs = "values"
    only_for = "numbers"
    bounds = (-np.inf, 1)
    title = "R²"

    def score_stack(self, truth: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        true = as_points(truth, target.period)
        errors = _summed_squares(as_points(prediction.values, target.period) - true)
        shifted = true - true[:, :1]  # so that a constant has no variance, even by rounding
        variance = _summed_squares(shifted - shifted.mean(axis=1, keepdims=True))
        return (1 - errors / np.where(variance > 0, variance, np.nan)).round(12) + 0.0


def _summed_squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("...md,...md->...", values, values)
