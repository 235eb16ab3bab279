"""Penalised logistic regression for a grid of W windows x N problems, by L-BFGS.

The problems of one window share its trials, so that one matrix product serves all of their folds
and labelings. Scores are linear in the weights, so the line search needs no product at all.
J counts columns of scores: one per class, or one in all for two classes.
"""

import warnings
from collections import deque
from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np

from decodekit.plugins._numerics.design import transposed

MEMORY = 6
MOST_STEPS = 5000
MOST_TRIALS = 30  # of one line search
BULK = 4  # directions with up to about this many times the usual variance are not damped
FLATNESS = 0.2  # a line search ends once the slope has fallen to this share
# BLAS multiplies by a narrow matrix twice as fast in blocks of this many operations.
BLOCK_OPERATIONS = 2**19
NARROW = 24


@dataclass(frozen=True)
class Features:
    """Problem i of window w has features (U[w] - centre[w, i]) * gain[w, i], and `constant`."""

    U: np.ndarray  # W x n x d
    centre: np.ndarray  # W x N x 1 x d
    gain: np.ndarray  # W x N x 1 x d
    constant: float  # chosen to make the offset about as stiff as the weights

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        """W x N x J x (d + 1) to W x N x J x n."""
        weights = coefficients[..., :-1] * self.gain
        flat = weights.reshape(len(weights), -1, weights.shape[-1])
        blocks = [transposed(self.U[:, rows] @ transposed(flat)) for rows in self._blocks(flat)]
        scores = np.empty((*flat.shape[:2], self.U.shape[1]), flat.dtype)
        scores = np.concatenate(blocks, axis=2, out=scores).reshape(*weights.shape[:-1], -1)
        scores += (self.constant * coefficients[..., -1] - np.vecdot(weights, self.centre))[
            ..., None
        ]
        return scores

    def gradient(self, errors: np.ndarray) -> np.ndarray:
        """The transpose of `scores`."""
        sums = errors.sum(axis=-1, keepdims=True)
        flat = errors.reshape(len(errors), -1, errors.shape[-1])
        product = reduce(iadd, (flat[:, :, rows] @ self.U[:, rows] for rows in self._blocks(flat)))
        product = product.reshape(*errors.shape[:-1], -1)
        product -= sums * self.centre
        product *= self.gain
        return np.concatenate([product, self.constant * sums], axis=-1)

    def of(self, windows: np.ndarray | slice) -> "Features":
        return Features(self.U[windows], self.centre[windows], self.gain[windows], self.constant)

    def _blocks(self, operand: np.ndarray) -> list[slice]:
        (_, n_trials, n_features), width = self.U.shape, operand.shape[1]
        size = max(16, BLOCK_OPERATIONS // (width * n_features)) if width <= NARROW else n_trials
        return [slice(start, start + size) for start in range(0, n_trials, size)]


class Loss:
    """The cross-entropy of N labelings (N x n), in which class -1 marks an unused trial."""

    def __init__(self, labelings: np.ndarray, n_classes: int, dtype: np.dtype) -> None:
        targets = labelings[:, None] == np.arange(n_classes)[:, None]
        self.counts = targets.sum(axis=2)
        self.is_binary = n_classes == 2
        self.targets = (targets[:, 1:] if self.is_binary else targets).astype(dtype)
        self.used = (labelings >= 0).astype(dtype)[:, None]

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Zero on unused trials."""
        if self.is_binary:
            return self.used / (1 + np.exp(np.minimum(-scores, 80)))
        odds = scores - scores.max(axis=2, keepdims=True)
        np.exp(odds, out=odds)
        odds *= self.used / odds.sum(axis=2, keepdims=True)
        return odds


def fit_logistic(features: Features, loss: Loss, C: float) -> np.ndarray:
    """The weights and, last, the offset (W x N x J x (d + 1)) that minimise loss + |w|^2 / 2C."""
    (n_windows, _, n_features), dtype = features.U.shape, features.U.dtype
    n_present = np.count_nonzero(loss.counts, axis=1)[:, None, None]
    # Two softmax columns are the two-class model at half the penalty.
    halved = (n_present == 2) & (not loss.is_binary)
    penalty = ((1 + halved) / C * (np.arange(n_features + 1) < n_features)).astype(dtype)
    with np.errstate(divide="ignore"):
        priors = np.log(loss.counts / loss.counts.max(axis=1, keepdims=True)).clip(min=-1e4)
    priors = (np.diff(priors) if loss.is_binary else priors).astype(dtype)

    flat_enough, still_enough = _tolerances(loss.counts.sum(axis=1), dtype)
    bulk = BULK * features.constant**2 * loss.counts.sum(axis=1)[:, None, None] + n_present / C
    rounding = np.finfo(dtype).eps
    solution = np.zeros((n_windows, *priors.shape, n_features + 1), dtype)
    point, windows = solution.copy(), np.arange(n_windows)
    scores = np.zeros((n_windows, *loss.targets.shape), dtype)
    errors = loss.probabilities(scores + priors[..., None]) - loss.targets
    gradient = features.gradient(errors)
    is_solved = np.repeat([n_present < 2], n_windows, axis=0)
    history: deque[tuple[np.ndarray, ...]] = deque(maxlen=MEMORY)
    modes = np.zeros_like(gradient[:, :, :0])
    for _ in range(MOST_STEPS):
        direction = _direction(gradient, history, modes) * ~is_solved
        change = features.scores(direction) * loss.used
        if not (history or loss.is_binary):
            probes = features.scores(features.gradient(change / bulk.astype(dtype))) * loss.used
            modes = _shared_modes(probes, features.gradient(probes), bulk)
        pull = penalty * direction
        line = _dot(gradient, direction), _dot(pull, point), _dot(pull, direction)
        length, errors = _line_search(loss, scores + priors[..., None], change, line, not history)
        direction *= length
        change *= length
        point += direction
        scores += change
        previous, gradient = gradient, features.gradient(errors) + penalty * point
        moved = np.sqrt(_ratio(_dot(change, change), _dot(scores, scores)))
        steepest = np.abs(gradient).max(axis=(2, 3), keepdims=True)
        is_solved |= (steepest <= flat_enough) & (moved <= still_enough)
        # Where the optimum has no weights, or is out of reach, only rounding errors are left.
        is_solved |= (steepest <= rounding * errors.shape[-1]) | (moved <= rounding)
        is_open = ~is_solved[:, :, 0, 0].all(axis=1)
        if not is_open.any():
            break
        turn = gradient - previous
        history.append((direction, turn, _ratio(np.ones_like(length), _dot(direction, turn))))
        if is_open.mean() <= 0.6:
            solution[windows] = point
            windows, point, scores, gradient, modes, is_solved = (
                part[is_open] for part in (windows, point, scores, gradient, modes, is_solved)
            )
            features = features.of(np.flatnonzero(is_open))
            history = deque((tuple(part[is_open] for part in past) for past in history), MEMORY)
    else:
        warnings.warn(f"logistic regression did not converge with C = {C:g}", stacklevel=2)
    solution[windows] = point
    solution[..., -1] = features.constant * solution[..., -1] + priors
    return solution


def _tolerances(n_trials: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    """The largest gradient and share of change in the scores at which a problem is solved.

    In single precision the first is scikit-learn's default rule. Small problems can afford more.
    """
    n_trials = n_trials[:, None, None]
    tightening = 1 if dtype == np.float32 else 1e-5
    return tightening * 1e-4 * n_trials, tightening * np.clip(3e-8 * n_trials**2, 5e-4, 3e-2)


def _shared_modes(probes: np.ndarray, images: np.ndarray, bulk: np.ndarray) -> np.ndarray:
    """M, such that I - M'M damps the directions whose variance is far above `bulk`.

    Noise that all channels share makes a few directions very stiff, for every class at once, and
    L-BFGS would find them one class at a time. Nyström's method finds them from some scores
    (`probes`) and their product with the features (`images`).
    """
    probes, wide = probes.astype(float), images.astype(float)
    values, vectors = np.linalg.eigh(bulk * (probes @ transposed(probes)) + wide @ transposed(wide))
    values = np.where(values > 1e-8 * values[..., -1:], values, np.inf)
    return (transposed(vectors / np.sqrt(values[..., None, :])) @ wide).astype(images.dtype)


def _direction(gradient: np.ndarray, history: deque, modes: np.ndarray) -> np.ndarray:
    """L-BFGS's two-loop recursion, from an inverse Hessian that is a multiple of I - M'M."""
    direction, shares = -gradient, []
    for step, turn, inverse in reversed(history):
        shares.append(inverse * _dot(step, direction))
        direction -= shares[-1] * turn
    if history:
        step, turn, _ = history[-1]
        size = _dot(turn, turn)
        if modes.size:
            along = turn @ transposed(modes)
            size -= _dot(along, along)
            direction -= direction @ transposed(modes) @ modes
        direction *= _ratio(_dot(step, turn), size)
    for (step, turn, inverse), share in zip(history, reversed(shares), strict=True):
        direction += (share - inverse * _dot(turn, direction)) * step
    return direction


def _line_search(
    loss: Loss, scores: np.ndarray, change: np.ndarray, line: tuple, from_zero: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A step length by Newton's method within a bracket, and the errors there."""
    first_slope, penalty_slope, penalty_curvature = line
    length = (first_slope < 0) * np.array(not from_zero, scores.dtype)
    low, high = np.zeros_like(length), np.full_like(length, np.inf)
    for trials_left in reversed(range(MOST_TRIALS)):
        probabilities = loss.probabilities(scores + length * change)
        errors = probabilities - loss.targets
        slope = _dot(errors, change) + penalty_slope + length * penalty_curvature
        is_done = (np.abs(slope) <= -FLATNESS * first_slope) | (first_slope >= 0)
        if is_done.all() or not trials_left:
            break
        low, high = np.where(slope < 0, length, low), np.where(slope < 0, high, length)
        weighted = probabilities * change
        mean = weighted.sum(axis=2, keepdims=True)
        curvature = _dot(weighted, change) - _dot(mean, mean)
        guess = length - _ratio(slope, curvature.clip(min=0) + penalty_curvature)
        fallback = np.where(high < np.inf, (low + high) / 2, 2 * length)
        guess = np.where((low < guess) & (guess < high), guess, fallback)
        length = np.where(is_done, length, guess)
    return length, errors


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """One dot product per problem, W x N x 1 x 1."""
    flat = (*a.shape[:2], 1, 1, -1)
    return np.vecdot(a.reshape(flat), b.reshape(flat))


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a / b, or 0 unless b is positive."""
    return a / np.where(b > np.finfo(b.dtype).tiny, b, np.inf)
