"""Simulated sessions in which the labels have no effect, for the calibration of the tests."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from common import real_data
from scipy.signal import lfilter
from scipy.special import expit

import decodekit as dk

CHANNELS = 30


def wandering(rng, n, channels, memory):
    """An autoregressive process of unit variance that forgets over `memory` trials."""
    kept = np.exp(-1 / memory)
    steps = rng.normal(size=(n, channels)) * np.sqrt(1 - kept**2)
    steps[0] = rng.normal(size=channels)
    return lfilter([1], [1, -kept], steps, axis=0)


# What is added to independent noise of unit variance, trials x channels, given the trials' blocks.
DRIFTS = {
    "none": lambda rng, block: 0,
    "slow": lambda rng, block: 0.5 * wandering(rng, len(block), CHANNELS, 50),
    "fast": lambda rng, block: 0.5 * wandering(rng, len(block), CHANNELS, 5),
    "strong": lambda rng, block: wandering(rng, len(block), CHANNELS, 15),
    "walk": lambda rng, block: 0.25 * rng.normal(size=(len(block), CHANNELS)).cumsum(axis=0),
    "linear": lambda rng, block: np.outer(
        np.linspace(-1, 1, len(block)), rng.normal(size=CHANNELS)
    ),
    "jumps": lambda rng, block: 0.5 * rng.normal(size=(block.max() + 1, CHANNELS))[block],
}


def randomised(n, classes=2):
    return lambda rng: rng.permutation(np.arange(n) % classes)


def trend(n):
    return lambda rng: (rng.random(n) < np.linspace(0.8, 0.2, n)).astype(int)


def bias(n, classes=2):
    def draw(rng):
        if classes == 2:
            return (rng.random(n) < expit(0.6 * wandering(rng, n, 1, 50)[:, 0])).astype(int)
        return (0.6 * wandering(rng, n, classes, 50) + rng.gumbel(size=(n, classes))).argmax(axis=1)

    return draw


def sticky(n, stay):
    return lambda rng: np.cumsum(rng.random(n) > stay) % 2


def biased_blocks(n, shortest, longest, share):
    """Blocks that favour each class in turn."""

    def draw(rng):
        favoured = (np.arange(n) + rng.integers(2)).repeat(rng.integers(shortest, longest, n))[:n]
        return (favoured + (rng.random(n) > share)) % 2

    return draw


def blocks(lengths, cycles):
    return lambda rng: np.tile(np.repeat(np.arange(len(lengths)), lengths), cycles)


def uneven_blocks(count, shortest, longest):
    return lambda rng: (np.arange(count) % 2).repeat(rng.integers(shortest, longest, count))


@cache
def mouse_trials(column):
    """A trial column of each ALM session, as codes. Outcomes need 20 errors."""
    import h5py

    found = []
    for path in sorted((real_data() / "dandi000006").rglob("*.nwb")):
        with h5py.File(path) as file:
            table = file["intervals/trials"]
            is_answered = np.isin(table["response"].asstr()[:], ["correct", "incorrect"])
            codes = np.unique(table[column].asstr()[:][is_answered], return_inverse=True)[1]
        if np.bincount(codes).min() >= 20:
            found.append(codes)
    return found


def mouse(column):
    return lambda rng: (every := mouse_trials(column))[rng.integers(len(every))]


@cache
def real_recordings():
    """Spike counts in the order of recording: of mouse ALM, and of a monkey's reaches."""
    from panel import reaches

    (path,) = (real_data() / "dandi000006").glob("sub-anm372904*.nwb")
    alm = dk.load(path, label="type", window=(0, 2), bin=2)
    return [alm.data.sum(axis=2), reaches(stop=0.5).data.sum(axis=2)]


@dataclass
class Design:
    name: str
    labels: object  # a function of a random generator
    drift: str  # one of DRIFTS; or "real", or "copies" for noise that is resampled
    cv: dict = field(default_factory=dict)
    analysis: dict = field(default_factory=dict)
    bins: int = 1
    is_real: bool = False  # it needs the recordings

    @property
    def columns(self):
        """Those that its spec reads, besides the label."""
        return [*filter(None, [self.cv.get("group_by")]), *self.analysis.get("train", ())]

    def draw(self, rng, signal=0.0):
        """Trials x channels x bins, and the trial columns."""
        y = self.labels(rng)
        if self.drift == "real":
            X = real_recordings()[rng.integers(2)]
            n = min(len(X), len(y))
            y = y[rng.integers(len(y) - n + 1) :][:n]
            if np.bincount(y).min() < 10:  # too few errors for the folds
                return self.draw(rng)
            X = X[:n, rng.permutation(X.shape[1])[:CHANNELS], None]
            return X, {"y": y}
        block = np.cumsum(np.diff(y, prepend=y[0]) != 0)
        X = rng.normal(size=(len(y), CHANNELS, self.bins))
        X += signal * rng.normal(size=(y.max() + 1, CHANNELS, 1))[y]
        if self.drift == "copies":
            rows = rng.integers(len(y), size=2 * len(y))
            return X[rows], {"y": y[rows]}
        X += np.atleast_3d(DRIFTS[self.drift](rng, block))
        columns = {"y": y, "block": block, "run": np.arange(len(y)) // 50}
        return X, columns | {"side": rng.integers(2, size=len(y))}


BY_BLOCK, BY_RUN = {"group_by": "block"}, {"group_by": "run"}
TRANSFER = {"type": "transfer", "train": {"side": 0}, "test": {"side": 1}}
BIASED = biased_blocks(300, 20, 100, 0.8)
DESIGNS = [
    Design("randomised", randomised(100), "none"),
    Design("randomised", randomised(300), "strong"),
    Design("runs of 15 and 5", blocks([15, 5], 12), "none"),
    Design("the same, as groups", blocks([15, 5], 12), "jumps", BY_BLOCK),
    Design("blocks of 20", blocks([20, 20], 6), "walk"),
    Design("blocks of 20", blocks([20, 20], 6), "linear"),
    Design("blocks of 5 to 40", uneven_blocks(14, 5, 40), "jumps"),
    Design("three classes in blocks of 5", blocks([5, 5, 5], 20), "strong"),
    Design("trend from 80% to 20%", trend(300), "slow"),
    Design("the same, 60 trials", trend(60), "linear"),
    Design("wandering bias", bias(400), "slow"),
    Design("the same, 6 classes", bias(300, 6), "slow", {"folds": 5}),
    Design("80% blocks of 20 to 100", BIASED, "slow"),
    Design("90% blocks of 12 to 30", biased_blocks(300, 12, 30, 0.9), "strong"),
    Design("70% repeats", sticky(300, 0.7), "fast"),
    Design("57% repeats, 60 trials", sticky(60, 0.57), "strong"),
    Design("80% blocks, `group_by` runs of 50", BIASED, "slow", BY_RUN),
    Design("80% blocks, `balance`", BIASED, "slow", {"balance": True, "folds": 5}),
    Design("80% blocks, `transfer`", BIASED, "strong", analysis=TRANSFER),
    Design("resampled trials", randomised(100), "copies"),
    Design("20 windows, `max`", trend(100), "slow", analysis={"type": "sliding"}, bins=20),
    Design(
        "20 windows, `cluster`",
        randomised(100),
        "none",
        analysis={"type": "sliding", "correction": "cluster"},
        bins=20,
    ),
    Design("a mouse's outcomes", mouse("response"), "none", is_real=True),
    Design("a mouse's outcomes", mouse("response"), "real", is_real=True),
    Design("a mouse's instructed sides", mouse("type"), "real", is_real=True),
]
