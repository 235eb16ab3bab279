"""Small ReLU networks that turn the other models' held-out outputs into the target.

One network leaves out each fold, so that together they give held-out estimates too. They are
trained side by side: the first axis of every weight and activation runs over them.
"""

from itertools import pairwise

import numpy as np

from decodekit.plugins._numerics.tracking.descent import AdamW, Effort
from decodekit.plugins._numerics.tracking.training import BATCH_BINS

HIDDEN = (64, 64)
BINS_PER_STEP = 128
EFFORT = Effort(usual_steps=700, least_epochs=2, most_epochs=30)
LEARNING_RATE, WEIGHT_DECAY = 5e-3, 0.1


def fit_networks(
    inputs: np.ndarray, targets: np.ndarray, folds: list[slice], rng: np.random.Generator
) -> tuple[dict, np.ndarray]:
    """The networks, and their held-out estimates of the targets."""
    # Half way to standard scores: weak read-outs are mostly noise, and should stay the weaker.
    variances = np.array([column.var(dtype=float) for column in inputs.T]) + 1e-12
    gain = variances**-0.25 / np.sqrt(np.sqrt(variances).mean())
    sizes = (inputs.shape[1], *HIDDEN, targets.shape[1])
    weights = [
        rng.standard_normal((len(folds), n_in, n_out), np.float32) / n_in**0.5
        for n_in, n_out in pairwise(sizes)
    ]
    weights[-1][:] = 0
    networks = {
        "mean": inputs.mean(axis=0, dtype=float).astype(np.float32),
        "gain": gain.astype(np.float32),
        "weights": weights,
        "biases": [np.zeros((len(folds), 1, n_out), np.float32) for n_out in sizes[1:]],
    }
    _train(networks, inputs, targets, _draws(folds, rng))
    held_out = [
        activations(networks, chunk)[-1][k]
        for k, fold in enumerate(folds)
        for chunk in np.array_split(inputs[fold], 1 + len(inputs[fold]) // BATCH_BINS)
    ]
    return networks, np.concatenate(held_out)


def activations(networks: dict, inputs: np.ndarray) -> list[np.ndarray]:
    """Each layer's input, and last the estimates: networks x bins x dims."""
    layers = [(inputs - networks["mean"]) * networks["gain"]]
    for weights, biases in zip(networks["weights"], networks["biases"], strict=True):
        if len(layers) > 1:
            np.maximum(layers[-1], 0, out=layers[-1])
        layers.append(layers[-1] @ weights + biases)
    return layers


def gradients(networks: dict, inputs: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Of half the squared error, averaged over bins: for all weights, then for all biases."""
    *layers, estimates = activations(networks, inputs)
    error = (estimates - targets) / targets.shape[1]
    of_weights, of_biases = [], []
    for depth in reversed(range(len(layers))):
        of_weights.append(layers[depth].mT @ error)
        of_biases.append(error.sum(axis=1, keepdims=True))
        if depth:
            error = (error @ networks["weights"][depth].mT) * (layers[depth] > 0)
    return of_weights[::-1] + of_biases[::-1]


def _draws(folds: list[slice], rng: np.random.Generator) -> np.ndarray:
    """Steps x networks x bins: what each network learns from at each step."""
    everything = np.arange(folds[-1].stop)
    pools = [np.delete(everything, fold) for fold in folds]
    n_steps = EFFORT.steps(len(pools[0]) / BINS_PER_STEP)
    return np.stack([rng.choice(pool, (n_steps, BINS_PER_STEP)) for pool in pools], axis=1)


def _train(networks: dict, inputs: np.ndarray, targets: np.ndarray, draws: np.ndarray) -> None:
    parameters = networks["weights"] + networks["biases"]
    descent = AdamW(parameters, [WEIGHT_DECAY] * len(parameters), LEARNING_RATE, len(draws))
    for bins in draws:
        descent.step(gradients(networks, inputs[bins], targets[bins]))
