"""A linear log-likelihood function, assembled from support vector machines between classes.

Each machine's output stands for the log-likelihood ratio of its pair. The function is the
least-squares fit to all Q ratios: round a circle, their running sum less its drift.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from decodekit.plugins._numerics.arrays import class_means
from decodekit.plugins._numerics.design import standardise
from decodekit.plugins._numerics.pairs import Pairs, expand

INNER_FOLDS = 3
TOLERANCE = 1e-2  # of the machines' margins; far below their sampling error
# Precisions of the Gaussian priors on the common log scale, and each pair's log scale and offset.
COMMON_PRECISION, SCALE_PRECISION, OFFSET_PRECISION = 1.0, 10.0, 1.0


@dataclass(frozen=True)
class LogLikelihood:
    """Class scores are `X @ weights.T + offsets`."""

    weights: np.ndarray  # K x d
    offsets: np.ndarray  # K
    C: float


def fit_log_likelihood(
    X: np.ndarray,
    codes: np.ndarray,
    pairs: tuple[np.ndarray, np.ndarray],
    folds: np.ndarray,
    costs: Sequence[float],
) -> LogLikelihood:
    """`folds` gives the inner fold that holds each trial out, or -1.

    Machines are trained without each fold and averaged. Their outputs on the held-out trials
    choose the cost, and calibrate each pair's scale and offset.
    """
    Z, mean, gain = _in_noise_units(X, codes)
    identity = np.eye(codes.max() + 1)
    incidence = identity[pairs[0]] - identity[pairs[1]]
    assembly = incidence @ np.linalg.inv(incidence.T @ incidence + 1)  # its pseudo-inverse, Q x K

    held_out = [folds == fold for fold in range(INNER_FOLDS)]
    machines = Pairs.between(np.where(held_out, -1, codes), *pairs)
    is_wide = Z.shape[1] >= len(Z)
    data = (Z @ Z.T if is_wide else Z)[None]
    all_duals, _ = machines.fit(data, costs, is_kernel=is_wide, tolerance=TOLERANCE)
    inner = [_InnerFold(Z, codes, rows, pairs) for rows in held_out]
    truth = np.concatenate([codes[rows] for rows in held_out])

    def ratios(duals: np.ndarray) -> tuple[np.ndarray, ...]:
        directions = np.split(expand(machines.members, duals, Z[None])[0], INNER_FOLDS, axis=1)
        fits = (fold.ratios(own) for fold, own in zip(inner, directions, strict=True))
        weights, offsets, outputs = zip(*fits, strict=True)
        return np.mean(weights, axis=0), np.mean(offsets, axis=0), np.concatenate(outputs)

    trials = [_common_scale(ratios(duals)[2] @ assembly, truth) for duals in all_duals]
    best = int(np.argmin([loss for loss, _ in trials]))
    weights, offsets, outputs = ratios(all_duals[best])
    scales, shifts = _calibrate(outputs, truth, assembly, trials[best][1])
    weights = (weights * scales @ assembly).T * gain
    return LogLikelihood(
        weights, (offsets * scales + shifts) @ assembly - weights @ mean, costs[best]
    )


def inner_folds(
    codes: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Deal trials, or whole groups, into stratified folds. A class in one fold only gets -1."""
    units = np.arange(len(codes)) if groups is None else groups
    _, first_trials, units = np.unique(units, return_index=True, return_inverse=True)
    order = np.argsort(codes[first_trials] + rng.random(len(first_trials)))
    folds = (np.argsort(order) % INNER_FOLDS)[units]
    occupied = np.zeros((codes.max() + 1, INNER_FOLDS), bool)
    occupied[codes, folds] = True
    return np.where(occupied.sum(axis=1)[codes] > 1, folds, -1)


class _InnerFold:
    """The class means and the noise of one inner training set."""

    def __init__(
        self, Z: np.ndarray, codes: np.ndarray, held_out: np.ndarray, pairs: tuple[np.ndarray, ...]
    ) -> None:
        self.tested, trained = Z[held_out], Z[~held_out]
        means = class_means(trained, codes[~held_out])
        self.noise = trained - means[codes[~held_out]]
        self.freedom = len(trained) - len(means)
        if len(trained) > Z.shape[1]:  # the same lengths along every direction, from fewer rows
            self.noise = np.linalg.qr(self.noise, mode="r")
        self.differences = (means[pairs[0]] - means[pairs[1]]).T
        self.midpoints = (means[pairs[0]] + means[pairs[1]]).T / 2

    def ratios(self, directions: np.ndarray) -> tuple[np.ndarray, ...]:
        """Weights, offsets and held-out values of Gaussian log-likelihood ratios along d x Q."""
        scatter = ((self.noise @ directions) ** 2).sum(axis=0) + (directions**2).sum(axis=0)
        variance = np.where(scatter > 0, scatter / (self.freedom + 1), np.inf)
        weights = directions * ((self.differences * directions).sum(axis=0) / variance)
        offsets = -(self.midpoints * weights).sum(axis=0)
        return weights, offsets, self.tested @ weights + offsets


def _in_noise_units(X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Centred trials over each channel's SD within classes; also the mean and 1 / that SD."""
    (Z,), (mean,), (inverse_sd,) = standardise(X[None], float)
    means = class_means(Z, codes)
    # One imagined trial with the total variance keeps a noiseless channel finite.
    variance = (((Z - means[codes]) ** 2).sum(axis=0) + 1) / (len(Z) - len(means) + 1)
    return Z / np.sqrt(variance), mean, inverse_sd / np.sqrt(variance)


def _common_scale(scores: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """The least cross-entropy of a multiple of the scores, and the logarithm of that multiple."""
    scores = scores - scores.max(axis=1, keepdims=True)
    own, ones = scores[np.arange(len(truth)), truth].sum(), np.ones(scores.shape[1])

    def loss(log_scale: float) -> float:
        odds = np.exp(log_scale) * scores
        totals = np.exp(odds, out=odds) @ ones
        return np.log(totals).sum() - np.exp(log_scale) * own + COMMON_PRECISION * log_scale**2 / 2

    best = minimize_scalar(loss, bounds=(-8, 2), options={"xatol": 0.1})
    return best.fun, best.x


def _calibrate(
    outputs: np.ndarray, truth: np.ndarray, assembly: np.ndarray, common: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's scale and shift, fitted to the held-out outputs of all classes together."""
    n_pairs = len(assembly)
    precision = np.repeat([SCALE_PRECISION, OFFSET_PRECISION], n_pairs)

    # Trials lie along rows, which makes the sums over classes fast.
    inputs, own = np.vstack([outputs.T, np.ones(len(truth))]), (truth, np.arange(len(truth)))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        scales = np.exp(common + parameters[:n_pairs])
        scores = np.column_stack([assembly.T * scales, parameters[n_pairs:] @ assembly]) @ inputs
        scores -= scores.max(axis=0)
        value = precision @ parameters**2 / 2 - scores[own].sum()
        errors = np.exp(scores, out=scores)
        totals = errors.sum(axis=0)
        errors /= totals
        errors[own] -= 1
        slopes = inputs @ errors.T
        gradient = np.concatenate(
            [scales * np.vecdot(slopes[:-1], assembly), assembly @ slopes[-1]]
        )
        return value + np.log(totals).sum(), gradient + precision * parameters

    bounds = [(-5, 5)] * n_pairs + [(None, None)] * n_pairs
    start = np.zeros(2 * n_pairs)
    best = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6}).x
    return np.exp(common + best[:n_pairs]), best[n_pairs:]
