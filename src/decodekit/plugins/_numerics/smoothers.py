"""`auto` for one number or angle a trial: kernel regressions on several weightings of the features.

Each member takes its penalty, and its share of the average, from folds within the training trials.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy.fft import dct
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import nnls

from decodekit.plugins._numerics.design import standardise
from decodekit.tools import codes_of

MOST_BINS = 16  # longer windows are pooled to this many
# Kernels of more trials take too long. Then these many, evenly spaced, span the regression.
MOST_SUPPORTS = 600
N_FOLDS, FEWEST_TRIALS = 4, 8
PENALTIES = 20.0 * 0.2 ** np.arange(8)  # from the strongest, for kernels whose diagonal is about 1
LEAST_RELEVANCE = 0.02  # of a feature, as a share of the mean
FARTHEST = 8  # SDs. A feature beyond them is an artefact, or was all but silent in training.
WIDTH = 2.0  # of the Gaussian kernel, in mean squared distances between trials


def fit_smoothers(X: np.ndarray, points: np.ndarray, groups: np.ndarray | None) -> dict[str, Any]:
    """Of trials x channels x bins, and centred points."""
    takes_root = bool(X.min() >= 0)
    features = _features(X, takes_root)
    _, mean, gain = standardise(features.reshape(1, len(X), -1), np.float64)
    state: dict[str, Any] = {"takes_root": takes_root, "mean": mean[0], "gain": gain[0]}
    Z, shape = _scaled(state, features), features.shape[1:]
    state["supports"], state["members"] = Z[_supports(len(Z))], []
    if len(Z) < FEWEST_TRIALS:
        return state | {"n_dims": points.shape[1]}

    fold_of = _folds(len(Z), groups)
    kinds = list(product(_weightings(Z, points, shape), ("linear", "gaussian")))
    held_out = np.zeros((len(kinds), len(PENALTIES), *points.shape))
    for tested in (fold_of == fold for fold in range(fold_of.max() + 1)):
        train, known = Z[~tested], points[~tested]
        weightings = _weightings(train, known, shape)
        for found, (view, kernel) in zip(held_out, kinds, strict=True):
            member = {"scales": weightings[view], "kernel": kernel}
            basis = _basis(member, Z, train[_supports(len(train))])
            for row, (duals, offset) in zip(found, _path(basis[~tested], known), strict=True):
                row[tested] = basis[tested] @ duals + offset
    best = ((held_out - points) ** 2).sum(axis=(2, 3)).argmin(axis=1)
    estimates = held_out[np.arange(len(kinds)), best].reshape(len(kinds), -1)
    shares = nnls(estimates.T, points.ravel())[0]

    weightings = _weightings(Z, points, shape)
    for (view, kernel), penalty, share in zip(kinds, PENALTIES[best], shares, strict=True):
        if share > 0:
            member = {"name": f"{kernel} on {view}", "scales": weightings[view], "kernel": kernel}
            ((duals, offset),) = _path(_basis(member, Z, state["supports"]), points, [penalty])
            state["members"].append(member | {"share": share, "duals": duals, "offset": offset})
    return state | {"n_dims": points.shape[1]}


def smoothed(state: dict[str, Any], X: np.ndarray) -> np.ndarray:
    Z, points = (
        _scaled(state, _features(X, state["takes_root"])),
        np.zeros((len(X), state["n_dims"])),
    )
    for one in state["members"]:
        points += one["share"] * (_basis(one, Z, state["supports"]) @ one["duals"] + one["offset"])
    return points


def smoothers_memory(n_trials: int, n_channels: int, n_bins: int) -> int:
    n_features = 2 * n_channels * min(n_bins, MOST_BINS)
    return n_trials * (32 * n_features + 40 * min(n_trials, MOST_SUPPORTS))


def _features(X: np.ndarray, takes_root: bool) -> np.ndarray:
    """Trials x 2 x channels x bins: the bins, and their cosine components from the slowest."""
    count = min(X.shape[2], MOST_BINS)
    bins = np.add.reduceat(X, np.arange(count) * X.shape[2] // count, axis=2, dtype=float)
    totals = bins.sum(axis=2)
    if takes_root:
        bins, totals = np.sqrt(bins.clip(min=0)), np.sqrt(totals.clip(min=0))
    components = dct(bins, axis=2)
    components[:, :, 0] = totals
    return np.stack([bins, components], axis=1)


def _scaled(state: dict[str, Any], features: np.ndarray) -> np.ndarray:
    Z = (features.reshape(len(features), -1) - state["mean"]) * state["gain"]
    return Z.clip(-FARTHEST, FARTHEST).astype(np.float32)


def _weightings(Z: np.ndarray, points: np.ndarray, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """Scales of the features, whose squares sum to 1."""
    relevance = _relevance(Z, points).reshape(shape)
    # A feature's own relevance is noisy; those of its channel and of its time are much less so.
    by_channel, by_time = (relevance.mean(axis, keepdims=True).clip(min=0) for axis in (2, 1))
    overall = by_time.mean(axis=2, keepdims=True).clip(min=1e-12)
    pooled = by_channel * by_time / overall + relevance.clip(min=0) / shape[2]
    slowness, is_component = 1 / (1 + np.arange(shape[2])), np.array([0, 1])[:, None, None]
    variances = {
        "totals": is_component * (slowness == 1),
        "relevant components": is_component * pooled,
    }
    if shape[2] > 1:
        variances["slow components"] = is_component * slowness
        variances["relevant bins"] = (1 - is_component) * pooled
    scales = {}
    for name, variance in variances.items():
        flat = np.broadcast_to(variance, shape).ravel().astype(float)
        if name.startswith("relevant"):
            is_own = np.repeat([name.endswith("bins"), name.endswith("components")], len(flat) // 2)
            flat = flat + is_own * (2 * LEAST_RELEVANCE * flat.mean() + 1e-12)
        scales[name] = np.sqrt(flat / flat.sum()).astype(np.float32)
    return scales


def _relevance(Z: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The share of each feature that a parabola in the target explains, beyond luck."""
    terms = np.hstack([points, points**2])
    vectors, sizes, _ = np.linalg.svd(terms - terms.mean(axis=0), full_matrices=False)
    vectors = vectors[:, sizes > 1e-6 * sizes[0]].astype(np.float32)
    return (((vectors.T @ Z) ** 2).sum(axis=0) - vectors.shape[1] * Z.var(axis=0)) / len(Z)


def _basis(member: dict[str, Any], Z: np.ndarray, supports: np.ndarray) -> np.ndarray:
    """The member's kernel, trials x supports."""
    used = np.flatnonzero(member["scales"])
    A, B = (one[:, used] * member["scales"][used] for one in (Z, supports))
    products = (A @ B.T).astype(float)
    if member["kernel"] == "linear":
        return products
    distances = np.vecdot(A, A)[:, None] + np.vecdot(B, B) - 2 * products
    return WIDTH * np.exp(-distances / (2 * WIDTH))


def _path(
    basis: np.ndarray, points: np.ndarray, penalties: Any = PENALTIES
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The weights of the supports and an offset, for each penalty."""
    among = basis[_supports(len(basis))]
    if len(among) == len(basis):
        system, prior, wanted = basis, np.eye(len(basis)), points
        level = np.ones((len(basis), 1))
    else:
        centred = basis - basis.mean(axis=0)
        system, prior = centred.T @ centred, among + 1e-4 * np.eye(len(among))
        wanted = centred.T @ points
    for penalty in penalties:
        factor = cho_factor(system + penalty * prior, overwrite_a=True, check_finite=False)
        duals = cho_solve(factor, wanted, check_finite=False)
        if len(among) == len(basis):  # the offset is free, so the weights sum to zero
            spread = cho_solve(factor, level, check_finite=False)
            duals -= spread * duals.sum(axis=0) / spread.sum()
        yield duals, points.mean(axis=0) - basis.mean(axis=0) @ duals


def _supports(n_trials: int) -> np.ndarray:
    count = min(n_trials, MOST_SUPPORTS)
    return np.arange(count) * n_trials // count


def _folds(n_trials: int, groups: np.ndarray | None) -> np.ndarray:
    """Whole groups, or else stretches of trials, dealt in turn."""
    units = np.arange(n_trials) * 3 * N_FOLDS // n_trials
    if groups is not None and len(np.unique(groups)) >= N_FOLDS:
        units = groups
    return codes_of(units) % N_FOLDS
