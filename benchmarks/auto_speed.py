"""A fit of `auto` against scikit-learn's shrinkage LDA on the same simulated bins, on one thread.

Target: at most 3 times as long. LDA cannot hold the last size, so there `auto` runs alone.
"""

import tracemalloc

import numpy as np
from baselines import CLASSIFIERS
from common import show, timed
from threadpoolctl import threadpool_limits

import decodekit as dk

SIZES = [  # trials, channels, bins, classes
    (20, 10, 1, 2),
    (40, 10, 5, 2),
    (160, 143, 1, 2),
    (160, 143, 1, 8),
    (200, 1024, 1, 2),
    (2880, 60, 1, 72),
    (80, 16, 10, 16),
    (1650, 22, 10, 2),
    (1650, 22, 10, 16),
    (200, 130, 8, 7),
]
LARGE = (400, 1024, 75, 16)


def simulated(n_trials, n_channels, n_bins, n_classes):
    rng = np.random.default_rng(0)
    y = np.arange(n_trials) % n_classes
    return rng.poisson(rng.gamma(30, 0.05, (n_classes, n_channels, n_bins))[y]).astype(float), y


def compare(size):
    X, y = simulated(*size)
    auto = dk.decoder("auto")
    ours, _ = timed(lambda: auto.fit(X, y), repeats=7, budget=2)
    peer, _ = timed(lambda: CLASSIFIERS["LDA"].fit(X.reshape(len(X), -1), y), repeats=7, budget=2)
    return {
        "trials, channels, bins, classes": size,
        "auto, s": ours,
        "LDA, s": peer,
        "ratio": ours / peer,
    }


def large():
    X, y = simulated(*LARGE)
    X = X.astype(np.float32)
    tracemalloc.start()
    seconds, _ = timed(lambda: dk.decoder("auto").fit(X, y), repeats=1)
    peak = tracemalloc.get_traced_memory()[1]
    print(f"{LARGE}: {seconds:.1f} s, {peak / 1e6:.0f} MB beside {X.nbytes / 1e6:.0f} MB of data")


if __name__ == "__main__":
    with threadpool_limits(1):
        show([compare(size) for size in SIZES])
        large()
