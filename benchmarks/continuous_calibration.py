"""How often the test of a continuous target finds an effect where there is none, on simulations.

    python benchmarks/continuous_calibration.py [within|across] [SIMULATIONS] [DESIGN ...]

Target and activity are drawn independently. `power` adds a weak signal to the same draws.
"""

import sys
import tempfile
from dataclasses import dataclass, field

import numpy as np
from common import show
from joblib import Parallel, delayed
from null_designs import DRIFTS, wandering

import decodekit as dk

PERMUTATIONS, ALPHA, CHANNELS, SESSIONS, SIGNAL = 39, 0.05, 10, 8, 0.3
TRIALS, BINS, BIN = 200, 1500, 0.1


def smooth(memory, outputs=1):
    return lambda rng, n: wandering(rng, n, outputs, memory)


def noisy(draw, share):
    """So much of its variance is slow."""
    return lambda rng, n: share**0.5 * draw(rng, n) + (1 - share) ** 0.5 * rng.normal(size=(n, 1))


def ramp(rng, n):
    return np.linspace(-1.7, 1.7, n)[:, None]


def walk(rng, n):
    return rng.normal(size=(n, 1)).cumsum(axis=0) / (n / 6) ** 0.5


def blocks(rng, n):
    return rng.normal(size=(n, 1)).repeat(rng.integers(8, 25, n), axis=0)[:n]


def laps(rng, n):
    return np.sin(np.cumsum(0.1 * np.exp(0.7 * wandering(rng, n, 1, 20)), axis=0))


@dataclass
class Design:
    name: str
    target: object
    drift: str
    is_series: bool = False
    period: float | None = None
    analysis: dict = field(default_factory=lambda: {"type": "score"})

    def draw(self, rng, signal):
        n = BINS if self.is_series else TRIALS
        y, n_bins = self.target(rng, n), 4 if self.analysis["type"] == "sliding" else 1
        drift = (0 * y + DRIFTS[self.drift](rng, np.arange(n) // 20))[:, :CHANNELS]
        tuning = np.cos(y[:, :1]) if self.period else y[:, :1]
        X = rng.normal(size=(n, CHANNELS, n_bins)) + (drift + signal * tuning)[:, :, None]
        y = y % self.period if self.period else y
        if self.is_series:
            return dk.Recording(X[:, :, 0].T, y.T, bin=BIN, period=self.period)
        table = {"side": np.arange(n) // 5 % 2}
        return dk.Trials(X, target=y, bin=BIN, period=self.period, table=table)


TRANSFER = {"type": "transfer", "train": {"side": 0}, "test": {"side": 1}}
DESIGNS = [
    Design("independent trials", noisy(ramp, 0), "none"),
    Design("independent trials", noisy(ramp, 0), "walk"),
    Design(
        "skewed trials, 4 windows",
        lambda rng, n: rng.lognormal(size=(n, 1)),
        "slow",
        analysis={"type": "sliding"},
    ),
    Design("trials with a weak trend", noisy(ramp, 0.1), "linear"),
    Design("trials with a strong trend", noisy(ramp, 0.5), "linear"),
    Design("trials with a slow part", noisy(smooth(30), 0.3), "strong"),
    Design("the same, transfer", noisy(smooth(30), 0.3), "strong", analysis=TRANSFER),
    Design("trials with a short memory", smooth(1), "fast"),
    Design("smooth trials", smooth(8), "strong"),
    Design("trials in blocks", blocks, "strong"),
    Design("trials on a random walk", walk, "walk"),
    Design("smooth series", smooth(20), "strong", True),
    Design("slow series", smooth(100), "slow", True),
    Design("laps", laps, "strong", True),
    Design(
        "heading",
        lambda rng, n: 0.3 * rng.normal(size=(n, 1)).cumsum(axis=0),
        "slow",
        True,
        2 * np.pi,
    ),
    Design(
        "series with a trend",
        lambda rng, n: smooth(10)(rng, n) + 0.5 * ramp(rng, n),
        "linear",
        True,
    ),
    Design("series on a random walk", walk, "walk", True),
]


def spec_of(design, seed):
    decoder = {"type": "wiener", "history": 0.3} if design.is_series else "ridge"
    return {"seed": seed, "decoder": decoder, "cv": {"folds": 5}}


def tested(design, seed, signal=0.0):
    """Whether R² is significant, whether it has a p value at all, and what it is."""
    spec = spec_of(design, seed) | {"analysis": design.analysis | {"permutations": PERMUTATIONS}}
    summary = dk.run(spec, data=design.draw(np.random.default_rng(seed), signal), jobs=1).summary
    r2 = summary[summary["metric"] == "r2"]
    return (r2["p_corrected"] <= ALPHA).any(), r2["p"].notna().any(), r2["mean"].mean()


def across(design, seed):
    """Whether R² is significant across sessions, in a test that refits nothing."""
    rng = np.random.default_rng([seed, 1])
    with tempfile.TemporaryDirectory() as folder:
        for session in range(SESSIONS):
            data = design.draw(rng, 0)
            np.savez(f"{folder}/{session}.npz", X=data.data, y=data.target.squeeze())
        axes = ["channel", "time"] if design.is_series else ["trial", "channel", "time"]
        dataset = {"path": f"{folder}/*.npz", "data": "X", "axes": axes, "dt": BIN, "target": "y"}
        spec = spec_of(design, seed) | {"dataset": dataset | {"period": design.period}}
        return bool(dk.run(spec, jobs=1).tables["group"]["p"][0] <= ALPHA)


def mean_of(simulate, count, design, *arguments):
    done = Parallel(-1)(delayed(simulate)(design, seed, *arguments) for seed in range(count))
    return np.mean(done, axis=0)


def main(what="within", count=1000, *chosen):
    rows = []
    for design in [DESIGNS[int(position)] for position in chosen] or DESIGNS:
        rows.append({"target": design.name, "drift": design.drift})
        if what == "across":
            rows[-1]["false positives, %"] = 100 * mean_of(across, int(count), design)
        else:
            alarms, given, r2 = mean_of(tested, int(count), design)
            power = mean_of(tested, int(count) // 10, design, SIGNAL)[0]
            rows[-1] |= {"false positives, %": 100 * alarms, "given a p, %": 100 * given}
            rows[-1] |= {"mean R²": r2, "power, %": 100 * power}
        print(*rows[-1].values(), sep="\t", file=sys.stderr)
    show(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
