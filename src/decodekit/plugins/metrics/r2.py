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
        return self.score_part(truth, prediction, target, truth)

    def score_part(
        self, truth: np.ndarray, prediction: Prediction, target: Target, whole: np.ndarray
    ) -> np.ndarray:
        """Against the variance of all folds: in one in which the animal rests, there is none."""
        errors = as_points(prediction.values, target.period) - as_points(truth, target.period)
        points = as_points(whole, target.period)
        shifted = points - points[:, :1]  # so that a constant has no variance, even by rounding
        variance = _mean_square(shifted - shifted.mean(axis=1, keepdims=True))
        r2 = 1 - _mean_square(errors) / np.where(variance > 0, variance, np.nan)
        return r2.round(12) + 0.0  # so that the mean scores 0, and not -0.000


def _mean_square(values: np.ndarray) -> np.ndarray:
    return np.einsum("...md,...md->...", values, values) / values.shape[-2]
