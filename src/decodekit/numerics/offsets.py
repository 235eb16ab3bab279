"""Refits a decoder's class offsets, leaving its weights as they are."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

OFFSET_PENALTY = 1e-2  # keeps the optimum finite when the classes separate
LEAST_GAIN = 1e-2


def fit_offsets(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """What to add to trials x classes `scores` so that they best predict `codes`.

    A common gain is fitted too and divided out, so the scores need not be log-likelihoods.
    """
    known = np.isfinite(scores).all(axis=0)
    centre = scores[:, known].mean(axis=0)
    centred = scores[:, known] - centre
    scale = (centred - centred.mean(axis=1, keepdims=True)).std() or 1.0
    centred, members = centred / scale, codes[:, None] == np.flatnonzero(known)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(parameters[0] * centred + parameters[1:], axis=1)
        misfit = np.exp(log_p) - members
        gradient = np.concatenate([[(misfit * centred).sum()], misfit.sum(axis=0)])
        penalty = OFFSET_PENALTY * parameters
        return penalty @ parameters / 2 - log_p[members].sum(), gradient + penalty

    start = np.concatenate([[1.0], np.zeros(known.sum())])
    bounds = [(LEAST_GAIN, None)] + [(None, None)] * int(known.sum())
    gain, *fitted = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    offsets = np.zeros(scores.shape[1])
    offsets[known] = np.array(fitted) * scale / gain - centre
    return offsets
