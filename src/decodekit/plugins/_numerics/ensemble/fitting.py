"""Fits every model to its view of the trials, weighs them, and scores new trials."""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np

from decodekit.plugins._numerics.ensemble.folds import ENOUGH_TRIALS, FOLDS, held_out_sets
from decodekit.plugins._numerics.ensemble.gaussian import gaussian
from decodekit.plugins._numerics.ensemble.modes import (
    VALUES_AT_ONCE,
    Modes,
    View,
    batches,
    scaled_modes,
    viewed,
)
from decodekit.plugins._numerics.ensemble.moments import Moments
from decodekit.plugins._numerics.ensemble.poisson import poisson
from decodekit.plugins._numerics.ensemble.pooling import (
    hedged,
    log_class_prior,
    pool_weights,
    tempered,
)
from decodekit.plugins._numerics.ensemble.readout import Readouts, log_likelihoods

Family = Callable[[Moments, np.ndarray | None], dict[str, Readouts]]
# Arrays, text, lists and dicts only, so that it can be saved as it is.
Fitted = dict[str, Any]

VIEWS: dict[str, tuple[View, Family]] = {
    "counts": (lambda X: np.maximum(X, 0), poisson),
    "root bins": (lambda X: np.sqrt(np.maximum(X, 0)), gaussian),
    "root totals": (lambda X: np.sqrt(np.maximum(_totals(X), 0)), gaussian),
    "bins": (lambda X: X, gaussian),
    "totals": (lambda X: _totals(X), gaussian),
    "amplitudes": (lambda X: np.sqrt(X.std(axis=2, keepdims=True, dtype=float)), gaussian),
}


def fit_ensemble(
    X: np.ndarray, codes: np.ndarray, turns: np.ndarray | None, groups: np.ndarray | None
) -> Fitted:
    """Fit trials x channels x bins. `turns` are the classes' angles as shares of the period."""
    held_out = held_out_sets(codes, groups)
    log_prior = log_class_prior(np.bincount(codes))
    views = [
        view for name in _view_names(X) if (view := _fit_view(name, X, codes, turns, held_out))
    ]
    if models := [model for view in views for model in view["models"]]:
        evidence = tempered(np.stack([model.pop("held_out") for model in models]))
        weights = pool_weights(evidence, codes[held_out.nonzero()[1]], log_prior)
        for model, weight in zip(models, weights, strict=True):
            model["choices"]["weight"] = float(weight)
    return {"log_prior": log_prior, "views": views, "n_trials": len(X)}


def ensemble_scores(fitted: Fitted, X: np.ndarray) -> np.ndarray:
    """Trials x classes: log probabilities."""
    scores = np.tile(fitted["log_prior"], (len(X), 1))
    for rows in batches(len(X), X[0].size):
        for view in fitted["views"]:
            values = viewed(X[rows, view["channels"]], VIEWS[view["name"]][0], float)
            modes = scaled_modes(values, view["centre"], view["scale"])
            for model in view["models"]:
                evidence = tempered(log_likelihoods(modes, model["weights"], model["offsets"]))
                scores[rows] += model["choices"]["weight"] * evidence
    return hedged(scores, fitted["n_trials"])


def ensemble_memory(trials: int, channels: int, bins: int, classes: int, itemsize: int) -> int:
    """About the bytes that a fit takes, besides one copy of the trials."""
    means = channels * bins * classes
    folds = min(FOLDS, ceil(FOLDS * ENOUGH_TRIALS / trials))
    sets = min(folds + 1, max(1, VALUES_AT_ONCE // max(means, channels**2)))
    # One scatter matrix for each octave of modes, and the steps that whiten them.
    matrices = (itemsize * ((bins - 1).bit_length() + 3) + 32 * (bins > 1) + 16) * channels**2
    residuals = 3 * itemsize * min(sets * trials * channels * bins, VALUES_AT_ONCE)
    return sets * (matrices + 64 * means) + residuals


def _totals(X: np.ndarray) -> np.ndarray:
    return np.einsum("nct->nc", X)[:, :, None]


def _view_names(X: np.ndarray) -> list[str]:
    one_bin = X.shape[2] == 1
    if X.min() < 0:
        return ["bins"] if one_bin else ["bins", "totals", "amplitudes"]
    return ["counts", "root totals"] if one_bin else ["counts", "root totals", "root bins"]


def _fit_view(
    name: str,
    X: np.ndarray,
    codes: np.ndarray,
    turns: np.ndarray | None,
    held_out: np.ndarray,
) -> Fitted | None:
    """Fit all trials and each inner fold as one stack. Of a fold, only its scores are kept."""
    view, family = VIEWS[name]
    modes = Modes(viewed(X, view, X.dtype))
    n_modes, n_trials, n_channels = modes.values.shape
    if not n_channels:
        return None
    left_out = np.vstack([np.zeros(n_trials, bool), held_out])
    per_set = n_channels * max(n_modes * (codes.max() + 1), n_channels)
    models: dict[str, Fitted] = {}
    for sets in batches(len(left_out), per_set):
        for label, fit in family(Moments(modes, codes, ~left_out[sets]), turns).items():
            if label not in models:
                models[label] = {
                    "name": label,
                    "weights": fit.weights[0].copy(),
                    "offsets": fit.offsets[0].copy(),
                    "choices": {key: float(values[0]) for key, values in fit.choices.items()},
                    "held_out": [],
                }
            models[label]["held_out"] += [
                log_likelihoods(modes.values[: len(weights), rows], weights, offsets)
                for rows, weights, offsets in zip(left_out[sets], *fit[:2], strict=True)
            ]
    for model in models.values():
        model["held_out"] = np.concatenate(model["held_out"], dtype=float)
    return {
        "name": name,
        "channels": modes.channels,
        "centre": modes.centre,
        "scale": modes.scale,
        "models": [*models.values()],
    }
