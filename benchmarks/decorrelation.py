"""What `decorrnet` and `whiten` do to held-out simulated trials with shared noise."""

import numpy as np
import pandas as pd
from common import show
from sklearn.neighbors import NearestCentroid

import decodekit as dk
from decodekit.core.data.request import Request
from decodekit.numerics.classes import codes_of
from decodekit.plugins._numerics.arrays import class_means
from decodekit.plugins.datasets.lnp import Lnp

SEEDS = range(3)
REPEATS = 100
METHODS = {
    "none": None,
    "whiten": ("whiten", {}),
    "decorrnet, untrained": ("decorrnet", {"epochs": 1, "lr": 1e-12}),
    "decorrnet": ("decorrnet", {}),
    "decorrnet, paper": ("decorrnet", {"variant": "paper"}),
}


def gaussian(seed, bins, signal, rank=2, lasting=False, channels=40, classes=8, shared=1.0):
    """Unit private noise, plus `rank` factors that are new in every bin or last the trial."""
    rng = np.random.default_rng(seed)
    codes = np.arange(2 * REPEATS * classes) % classes
    clean = np.repeat(signal * rng.standard_normal((classes, channels, 1)), bins, axis=2)[codes]
    loadings = shared * rng.standard_normal((channels, rank)) / rank**0.5
    factors = rng.standard_normal((len(codes), rank, 1 if lasting else bins))
    return clean + loadings @ factors + rng.standard_normal(clean.shape), codes, clean


def poisson_gain(seed, bins, depth, channels=40, classes=8):
    """Tuned Poisson counts, all multiplied by one gain per trial, of SD 0.5."""
    rng = np.random.default_rng(seed)
    codes = np.arange(2 * REPEATS * classes) % classes
    phases = rng.random(channels) - codes[:, None] / classes
    rates = rng.uniform(2, 10, channels) * np.exp(depth * np.cos(2 * np.pi * phases))
    clean = np.repeat(rates[:, :, None], bins, axis=2)
    return rng.poisson(clean * rng.gamma(4, 1 / 4, (len(codes), 1, 1))), codes, clean


def lnp(seed, bins, **keys):
    trials, clean = (
        Lnp(population=seed, repeats=2 * REPEATS, noiseless=exact, **keys).load(Request(bin=0.05))
        for exact in (False, True)
    )
    X, clean = (t.data.reshape(*t.data.shape[:2], bins, -1).sum(3) for t in (trials, clean))
    return X, codes_of(trials.labels), clean


SIMULATIONS = {
    "2 factors, 1 bin": lambda s: gaussian(s, 1, 0.3),
    "2 factors, 10 bins": lambda s: gaussian(s, 10, 0.1),
    "2 lasting factors, 10 bins": lambda s: gaussian(s, 10, 0.15, lasting=True),
    "10 factors, 10 bins": lambda s: gaussian(s, 10, 0.1, rank=10, shared=1.5),
    "2 classes, 1,000 channels": lambda s: gaussian(s, 1, 0.1, channels=1000, classes=2, shared=2),
    "Poisson gain, 1 bin": lambda s: poisson_gain(s, 1, 0.3),
    "Poisson gain, 10 bins": lambda s: poisson_gain(s, 10, 0.1),
    "lnp, 1 bin": lambda s: lnp(s, 1),
    "lnp, 10 bins": lambda s: lnp(s, 10),
    "lnp, correlation 0.5, 1 bin": lambda s: lnp(s, 1, correlation=0.5),
    "lnp, correlation 0.5, 10 bins": lambda s: lnp(s, 10, correlation=0.5),
    "no shared noise, 10 bins": lambda s: gaussian(s, 10, 0.1, shared=0),
}


def pair_correlations(X):
    """Between every two channels, over trials and bins, less the mean time course."""
    matrix = np.corrcoef((X - X.mean(axis=0)).swapaxes(0, 1).reshape(X.shape[1], -1))
    return matrix[np.triu_indices(len(matrix), 1)]


def pattern(X, codes):
    """The correlations of the class means of window sums."""
    return pair_correlations(class_means(X.sum(axis=2, keepdims=True, dtype=float), codes))


def measure(method, X, codes, clean):
    (train, test), (train_codes, test_codes) = np.split(X.astype(float), 2), np.split(codes, 2)
    true_pattern, raw_pattern = pattern(clean, codes), pattern(test, test_codes)
    if method:
        denoiser = dk.denoiser(method[0], **method[1]).fit(train, train_codes)
        train, test = denoiser.transform(train), denoiser.transform(test)
    noise = test - class_means(test, test_codes)[test_codes]
    decoder = NearestCentroid().fit(train.reshape(len(train), -1), train_codes)
    aware = dk.decoder("lda").fit(train.sum(axis=2), train_codes)
    return {
        "mean |noise correlation| of bins": np.abs(pair_correlations(noise)).mean(),
        "mean |noise correlation| of sums": np.abs(
            pair_correlations(noise.sum(2, keepdims=True))
        ).mean(),
        "pattern, against truth": np.corrcoef(true_pattern, pattern(test, test_codes))[0, 1],
        "pattern, against raw": np.corrcoef(raw_pattern, pattern(test, test_codes))[0, 1],
        "nearest-centroid accuracy": decoder.score(test.reshape(len(test), -1), test_codes),
        "lda accuracy on sums": aware.score(test.sum(axis=2), test_codes),
    }


def main():
    rows = [
        {"simulation": simulation, "method": name, **measure(method, *data)}
        for simulation, simulate in SIMULATIONS.items()
        for data in map(simulate, SEEDS)
        for name, method in METHODS.items()
    ]
    means = pd.DataFrame(rows).groupby(["simulation", "method"]).mean()
    for column, values in means.items():
        table = values.unstack().loc[list(SIMULATIONS), list(METHODS)].round(3)
        show(table.rename_axis(column).reset_index().to_dict("records"))


if __name__ == "__main__":
    main()
