"""Independent Poisson likelihoods for a stack of problems."""

from collections.abc import Iterator

import numpy as np

from decodekit import LinearReadout, Stack
from decodekit.plugins._numerics.design import Labelings
from decodekit.plugins._numerics.stack import log_priors


def fit_poisson(
    stack: Stack, labelings: np.ndarray, n_classes: int, pseudocount: float, equal_priors: bool
) -> Iterator[LinearReadout]:
    """Weights are log mean counts; offsets are minus their sum, plus the log prior."""
    n_windows, n_trials, n_features = stack.X.shape
    X = stack.X.astype(float, copy=False).swapaxes(1, 2)
    labelled = Labelings(labelings, n_classes, float)
    indicators = labelled.members.T
    all_spikes = X @ indicators
    for train in stack.trains:
        left_out = np.setdiff1d(np.arange(n_trials), train, assume_unique=True)
        spikes = (all_spikes - X[:, :, left_out] @ indicators[left_out]).clip(min=0)
        spikes = spikes.reshape(n_windows, n_features, -1, n_classes)
        sizes = labelled.sizes(train)
        means = (spikes + pseudocount) / sizes.clip(min=1)
        # A channel that never fired would otherwise favour the larger classes.
        fired = spikes.sum(axis=3, keepdims=True) > 0
        priors = log_priors(sizes.clip(max=1) if equal_priors else sizes)
        yield LinearReadout(np.log(means) * fired, priors - (means * fired).sum(axis=1))
