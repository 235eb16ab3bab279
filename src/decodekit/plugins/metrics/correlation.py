import numpy as np

from decodekit import Metric, Prediction, Target
from decodekit.tools import as_points


class Correlation(Metric):
    """Pearson's correlation of predicted and true values, averaged over the outputs that vary.

    For an angle, the covariances of its cosine and sine are summed. A constant prediction scores 0.
    """

    needs = "values"
    only_for = "numbers"
    bounds = (-1, 1)

    def score_stack(self, truth: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        true, predicted = (_centred(values, target.period) for values in (truth, prediction.values))
        spread = _products(true, true)
        scale = np.sqrt(spread * _products(predicted, predicted))
        by_output = _products(true, predicted) / np.where(scale > 0, scale, np.inf)
        with np.errstate(invalid="ignore"):
            return (by_output.sum(axis=-1) / np.count_nonzero(spread, axis=-1)).clip(-1, 1)

    def chance(self, truth: np.ndarray) -> float:
        return 0.0


def _centred(values: np.ndarray, period: float | None) -> np.ndarray:
    """... x trials x outputs x the one or two dimensions of each."""
    points = as_points(values, period).reshape(*values.shape, -1)
    shifted = np.subtract(points, points[..., :1, :, :], dtype=float)
    return shifted - shifted.mean(axis=-3, keepdims=True)


def _products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...mod,...mod->...o", a, b)
