"""A ridge regression from each channel's recent past to the target and to its context."""

from functools import partial

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from decodekit.plugins._numerics.tracking.history import History, laguerre_response
from decodekit.plugins._numerics.tracking.scaling import scaled
from decodekit.plugins._numerics.tracking.training import BATCH_BINS, N_FOLDS, Training, leaving_out

MOST_FEATURES, ORDERS = 1250, (3, 5)  # a large population gets fewer filters for each channel
PENALTIES = (20.0, 3.0, 0.7, 0.15, 0.03, 0.005, 1e-3, 1e-4)  # in mean variances of a feature
FILTER_SPAN = 0.8  # the filters' time constant, in units of one bin plus one time scale


class ReadoutTracker:
    """Gives lanes x time x read-outs, of which the target's are first."""

    def __init__(self, model: dict) -> None:
        self._model = model
        self._history = History(model["response"])

    def push(self, X: np.ndarray) -> np.ndarray:
        features = self._history.push(scaled(X, self._model["scaling"]))
        readouts = features.reshape(-1, features.shape[2]) @ self._model["weights"]
        return readouts.reshape(*X.shape[:2], -1) + self._model["offsets"]


def fit_readout(training: Training, outputs: np.ndarray, scaling: dict) -> tuple[dict, np.ndarray]:
    """The model of a `ReadoutTracker`, and its held-out outputs at the labelled bins."""
    time_constant = FILTER_SPAN * (1 + training.time_scale)
    response = laguerre_response(time_constant, _order(training.n_channels))
    sums = [_sums(training, fold, outputs, scaling, response) for fold in range(N_FOLDS)]
    penalty = _best_penalty(sums, training.n_dims)
    common = {"scaling": scaling, "response": response, "penalty": penalty}
    solutions = [_solve(total, penalty) for total in leaving_out(sums)]
    *held_out, model = [common | {"weights": w[:-1], "offsets": w[-1]} for w in solutions]
    return model, training.collect([partial(_respond, model) for model in held_out])


def readout_memory(n_bins: int, n_channels: int) -> int:
    """About the peak bytes of the normal equations and of one batch of features."""
    n_features = _order(n_channels) * n_channels
    return 4 * n_features * ((2 * N_FOLDS + 3) * n_features + 4 * min(n_bins, BATCH_BINS))


def _order(n_channels: int) -> int:
    return int(np.clip(MOST_FEATURES // n_channels, *ORDERS))


def _respond(model: dict, X: np.ndarray) -> np.ndarray:
    return ReadoutTracker(model).push(X)


def _sums(
    training: Training, fold: int, outputs: np.ndarray, scaling: dict, response: np.ndarray
) -> dict[str, np.ndarray]:
    """A fold's normal equations, whose last feature is the constant."""
    size = response.shape[1] * training.n_channels + 1
    gram, cross = np.zeros((size, size), np.float32), np.zeros((size, outputs.shape[1]), np.float32)
    for index, features in training.outputs(
        fold, lambda X: History(response).push(scaled(X, scaling))
    ):
        features = np.hstack([features, np.ones((len(features), 1), np.float32)])
        gram += features.T @ features
        cross += features.T @ outputs[index]
    return {"gram": gram, "cross": cross}


def _solve(total: dict[str, np.ndarray], penalty: float) -> np.ndarray:
    gram = total["gram"].copy()
    diagonal = np.einsum("ii->i", gram)[:-1]
    diagonal += penalty * (diagonal.mean() or 1)
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return np.ascontiguousarray(cho_solve(factor, total["cross"], check_finite=False))


def _best_penalty(sums: list[dict[str, np.ndarray]], n_dims: int) -> float:
    """Lowers the penalty for as long as the target's held-out error falls."""
    totals = list(leaving_out(sums))[:-1]
    best, least_error = PENALTIES[0], np.inf
    for penalty in PENALTIES:
        error = 0.0  # up to the targets' sum of squares
        for own, others in zip(sums, totals, strict=True):
            try:
                weights = _solve(others, penalty)[:, :n_dims]
            except LinAlgError:  # the penalty is below the rounding error
                return best
            error += np.sum(weights * (own["gram"] @ weights - 2 * own["cross"][:, :n_dims]))
        if error >= least_error:
            break
        best, least_error = penalty, error
    return best
