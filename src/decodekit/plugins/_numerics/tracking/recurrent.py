"""Recurrent networks that read the activity itself. One leaves out each fold.

Alone they are no better than the other parts, but they make other mistakes.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from decodekit.plugins._numerics.tracking import gated
from decodekit.plugins._numerics.tracking.descent import AdamW, Effort
from decodekit.plugins._numerics.tracking.scaling import scaled
from decodekit.plugins._numerics.tracking.training import BATCH_BINS, N_FOLDS, Training

LANES, WINDOW_BINS = 16, 12
SETTLING_BINS = 4  # not learnt from, after a lane starts from rest in the middle of a segment
RESTART_CHANCE = 0.15  # of a lane, after each window
EFFORT = Effort(usual_steps=640, least_epochs=6, most_epochs=12)
LEARNING_RATE = 0.01
WEIGHT_DECAY, PROJECTION_DECAY = 0.2, 0.9  # the projection has the most room to fit noise
DROPOUT, DROPOUT_MASKS = 0.1, 2048  # masks are drawn once, as random numbers are slow
CONTEXT_WEIGHT = 0.15  # the scale of the other outputs against the target


class RecurrentTracker:
    """Gives lanes x time x outputs, of which the target's are first."""

    def __init__(self, model: dict, lanes: int) -> None:
        self._model = model
        self._units = gated.at_rest(model["weights"], lanes)

    def push(self, X: np.ndarray) -> np.ndarray:
        scores = scaled(X, self._model["scaling"]).swapaxes(0, 1)
        seen = gated.run(self._model["weights"], scores, self._units)
        self._units = seen.units[-1].copy()
        return seen.outputs.mean(axis=0).reshape(*scores.shape[:2], -1).swapaxes(0, 1)


class Window(NamedTuple):
    """The next bins of each lane. All but `restarted` are time x lanes."""

    bins: np.ndarray  # positions in the recording
    labelled: np.ndarray  # positions among the labelled bins, which hold only where `wanted`
    wanted: np.ndarray
    restarted: np.ndarray  # lanes that do not follow on from the last window


def fit_recurrent(
    training: Training, outputs: np.ndarray, scaling: dict, rng: np.random.Generator
) -> tuple[dict, np.ndarray]:
    """The model of a `RecurrentTracker`, and its held-out outputs at the labelled bins."""
    weights = gated.initial_weights(
        N_FOLDS, training.n_channels, outputs.shape[1], training.time_scale, rng
    )
    _train(weights, training, outputs, scaling, rng)
    held_out = [
        {"scaling": scaling, "weights": gated.one_network(weights, fold)} for fold in range(N_FOLDS)
    ]
    estimates = training.collect([partial(_respond, model) for model in held_out])
    return {"scaling": scaling, "weights": weights}, estimates


def recurrent_memory(n_bins: int, n_channels: int) -> int:
    """About the peak bytes of training, and of one batch of held-out bins."""
    per_row = 4 * (3 * n_channels + 10 * gated.UNITS)
    return per_row * (min(n_bins, BATCH_BINS) + DROPOUT_MASKS + N_FOLDS * LANES * WINDOW_BINS)


def windows(training: Training, rng: np.random.Generator) -> Iterator[Window]:
    """Lanes read on through their segment, and now and then restart before a labelled bin."""
    elapsed = np.arange(WINDOW_BINS)[:, None]
    first, settled, stop = np.zeros((3, LANES), int)
    restarted = np.ones(LANES, bool)
    while True:
        drawn = rng.integers(training.size, size=restarted.sum())
        segment_start = training.segment_start[drawn]
        begin = np.maximum(training.bins[drawn] - WINDOW_BINS // 2, segment_start)
        first[restarted], stop[restarted] = begin, training.segment_stop[drawn]
        settled[restarted] = begin + SETTLING_BINS * (begin > segment_start)
        bins = np.minimum(first + elapsed, stop - 1)
        labelled = np.minimum(training.bins.searchsorted(bins), training.size - 1)
        wanted = (training.bins[labelled] == bins) & (bins == first + elapsed) & (bins >= settled)
        yield Window(bins, labelled, wanted, restarted)
        first += WINDOW_BINS
        restarted = (first >= stop) | ~wanted.any(axis=0) | (rng.random(LANES) < RESTART_CHANCE)


def _respond(model: dict, X: np.ndarray) -> np.ndarray:
    return RecurrentTracker(model, len(X)).push(X)


def _train(
    weights: gated.Weights,
    training: Training,
    outputs: np.ndarray,
    scaling: dict,
    rng: np.random.Generator,
) -> None:
    """Backpropagation within each window. The units' state carries on into the next."""
    n_rows = LANES * WINDOW_BINS
    n_steps = EFFORT.steps(training.size / n_rows)
    decays = [PROJECTION_DECAY if name == "projection" else WEIGHT_DECAY for name in weights]
    descent = AdamW(list(weights.values()), decays, LEARNING_RATE, n_steps)
    scale = np.full(outputs.shape[1], CONTEXT_WEIGHT, np.float32)
    scale[: training.n_dims] = 1
    kept = rng.random((DROPOUT_MASKS, training.n_channels), np.float32) > DROPOUT
    masks = kept / np.float32(1 - DROPOUT)
    fold_stops = np.array([fold.stop for fold in training.folds])
    units = gated.at_rest(weights, LANES)
    for window in islice(windows(training, rng), n_steps):
        scores = scaled(training.read(window.bins), scaling)
        scores *= masks[rng.integers(DROPOUT_MASKS, size=window.bins.shape)]
        units[:, window.restarted] = 0
        seen = gated.run(weights, scores, units)
        units, rows = seen.units[-1], window.labelled.ravel()
        left_out = fold_stops.searchsorted(rows, side="right") == np.arange(N_FOLDS)[:, None]
        taught = window.wanted.ravel() & ~left_out
        errors = (seen.outputs - scale * outputs[rows]) * (taught[..., None] / np.float32(n_rows))
        slopes = gated.gradients(weights, seen, errors)
        descent.step([slopes[name] for name in weights])
