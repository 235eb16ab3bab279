"""A linear readout of which class mean a trial is near, with calibrated probabilities."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from decodekit.plugins._numerics.arrays import class_means
from decodekit.plugins._numerics.shared_noise import Directions, bands


def recall_weights(
    X: np.ndarray, codes: np.ndarray, directions: Sequence[Directions]
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (classes x channels x bins) and offsets that give log probabilities of centred `X`.

    Scores are distances to the class means after whitening each band. How far each band is
    trusted is fitted on distances that leave the trial out of its own class's mean.
    """
    sizes, rows = np.bincount(codes), np.arange(len(codes))
    own_size = sizes[codes]
    repeated = own_size > 1
    weights, offsets, left_out = [], [], []
    for band, (queries, keys, scale) in zip(bands(X), directions, strict=True):
        white = (band - queries @ (keys.T @ band)) * scale[:, None]
        means = class_means(white, codes)
        back = means * scale[:, None]
        weights.append(
            np.broadcast_to(back - keys @ (queries.T @ back), (len(means), *X.shape[1:]))
        )
        # The mean band holds one value for all bins, and each bin contributes a share of it.
        weights[-1] = weights[-1] * band.shape[2] / X.shape[2]
        scatter = np.square(white - means[codes]).sum(axis=(1, 2))
        # The mean of few trials is far from every trial, by this much noise over its size.
        noise = scatter.sum() / (len(codes) - len(sizes))
        offsets.append((noise / sizes - np.square(means).sum(axis=(1, 2))) / 2)
        scores = np.tensordot(white, means, ((1, 2), (1, 2))) + offsets[-1]
        others = np.maximum(own_size - 1, 1)
        lengths = np.square(white).sum(axis=(1, 2))
        scores[rows, codes] = (lengths + noise / others - scatter * (own_size / others) ** 2) / 2
        left_out.append(scores[repeated])
    priors = np.log(sizes / len(codes))
    trust = _most_likely_trust(np.stack(left_out, axis=2), priors, codes[repeated])
    return np.tensordot(trust, weights, 1), trust @ offsets + priors


def recalled_means(
    X: np.ndarray, codes: np.ndarray, directions: Sequence[Directions]
) -> np.ndarray:
    """The class means of centred `X`, less the shared noise that averaging has left in them."""
    sizes = np.bincount(codes)
    means = class_means(X, codes).astype(float)
    for band, (queries, keys, _) in zip(bands(X), directions, strict=True):
        along = keys.T @ band
        between = class_means(along, codes)
        within = np.square(along - between[codes]).sum(axis=(0, 2)) / (len(X) - len(sizes))
        by_chance = within * (1 / sizes - 1 / len(X)).sum()
        observed = np.maximum(np.square(between).sum(axis=(0, 2)), by_chance)
        share = np.divide(by_chance, observed, out=np.zeros_like(observed), where=observed > 0)
        means -= queries @ (share[:, None] * between)
    return means


def _most_likely_trust(scores: np.ndarray, priors: np.ndarray, codes: np.ndarray) -> np.ndarray:
    rows = np.arange(len(codes))

    def loss(trust: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(scores @ trust + priors, axis=1)
        gradient = np.einsum("nk,nkb->nb", np.exp(log_p), scores) - scores[rows, codes]
        return -log_p[rows, codes].mean(), gradient.mean(axis=0)

    n_bands = scores.shape[2]
    return minimize(loss, np.full(n_bands, 0.5), jac=True, bounds=[(0, 1)] * n_bands).x
