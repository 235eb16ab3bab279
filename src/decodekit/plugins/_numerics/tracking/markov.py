"""Estimates a hidden Markov model by counting, since training bins have known states."""

from collections import defaultdict

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from decodekit.plugins._numerics.tracking.scaling import scaled
from decodekit.plugins._numerics.tracking.states import States
from decodekit.plugins._numerics.tracking.training import Training, leaving_out

# Kernel widths, in spreads. Tuning is smooth, so a state's emissions borrow from its neighbours.
DYNAMICS_WIDTH, EMISSION_WIDTH = 1.0, 3.0
JUMP = 1e-5  # the chance in each bin of a move never seen, which lets a lost filter recover
TRACE_OF_A_VISIT = 1e-3  # keeps a state that was seen only in the held-out fold well defined
PRIOR_STARTS = 5  # segments that are taken to have begun in a typical state
PRIOR_BINS = 2.0  # bins of average activity that are added to each state
LEAST_RATE = 1e-4  # events in a bin
LEAST_SHRINKAGE = 0.01  # of the noise covariance, towards independent channels


def fit_markov(
    training: Training, coordinates: np.ndarray, states: States, scaling: dict, *, poisson: bool
) -> list[dict]:
    """A model that leaves out each fold, and last the model of all folds.

    Its log likelihoods are `scaled(X, scaling) @ weights + offsets`.
    """
    sums = [_sums(training, fold, coordinates, states, scaling, poisson) for fold in training.folds]
    models = []
    for total in leaving_out(sums):
        weights, offsets = _poisson(total, scaling) if poisson else _gaussian(total)
        emissions = {"weights": weights, "offsets": offsets - offsets.mean()}
        arrays = _dynamics(total, states) | emissions
        model = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
        models.append(model | {"scaling": scaling})
    return models


def _sums(
    training: Training,
    fold: slice,
    coordinates: np.ndarray,
    states: States,
    scaling: dict,
    poisson: bool,
) -> dict[str, np.ndarray]:
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(()))
    for chunk, X in training.chunks(fold):
        bins, starts = training.bins[chunk], training.segment_start[chunk]
        sharp = states.memberships(coordinates[chunk], DYNAMICS_WIDTH)
        broad = states.memberships(coordinates[chunk], EMISSION_WIDTH)
        # A move across unlabelled bins took that many steps, so it counts for that much less.
        steps = ((np.diff(starts) == 0) / np.diff(bins)).astype(np.float32)
        scores = scaled(X, scaling)
        terms = {
            "visits": sharp.sum(axis=0),
            "first_visits": sharp[bins == starts].sum(axis=0),
            "moves": (sharp[:-1] * steps[:, None]).T @ sharp[1:],
            "coordinates": sharp.T @ coordinates[chunk],
            "exposure": broad.sum(axis=0),
            "activity": broad.T @ scores,
        }
        if not poisson:
            terms["products"] = scores.T @ scores
        for name, term in terms.items():
            sums[name] = sums[name] + term
    return sums


def _dynamics(total: dict[str, np.ndarray], states: States) -> dict[str, np.ndarray]:
    visits = total["visits"] + TRACE_OF_A_VISIT
    occupancy = _normalised(visits)
    transitions = _normalised(total["moves"] + TRACE_OF_A_VISIT * occupancy)
    return {
        "occupancy": occupancy,
        "initial": _normalised(total["first_visits"] + PRIOR_STARTS * occupancy),
        "transitions": (1 - JUMP) * transitions + JUMP * occupancy,
        "places": (total["coordinates"] + TRACE_OF_A_VISIT * states.centres) / visits[:, None],
    }


def _normalised(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def _mean_scores(total: dict[str, np.ndarray]) -> np.ndarray:
    """States x channels. The prior's bins add nothing to the sum, as the mean score is 0."""
    return total["activity"] / (total["exposure"][:, None] + PRIOR_BINS)


def _poisson(total: dict[str, np.ndarray], scaling: dict) -> tuple[np.ndarray, np.ndarray]:
    mean = scaling["mean"] * scaling["gain"]
    rates = np.maximum(mean + _mean_scores(total), 0) + LEAST_RATE
    log_rates = np.log(rates)
    log_rates -= log_rates.mean(axis=0)  # no odds change, and rounding errors shrink
    return log_rates.T, log_rates @ mean - rates.sum(axis=1)


def _gaussian(total: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """One noise covariance serves all states, so that likelihoods are linear in the activity."""
    means, n_bins = _mean_scores(total), total["exposure"].sum()
    noise = (total["products"] - means.T @ total["activity"]) / n_bins
    n_channels = len(noise)
    shrinkage = max(LEAST_SHRINKAGE, n_channels / (n_channels + n_bins))
    independent = (noise.diagonal().mean() or 1) * np.eye(n_channels)
    noise = (1 - shrinkage) * noise + shrinkage * independent
    weights = cho_solve(cho_factor(noise), means.T)
    return weights, -(means.T * weights).sum(axis=0) / 2
