"""Time and memory on a long simulated recording of 500 units in 20 ms bins, and a stream's delay.

    python benchmarks/continuous_scale.py [DECODER ...]

Each run has 5 folds and its own process. Memory is its peak, with the data.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from common import show
from scipy.signal import lfilter

import decodekit as dk

UNITS, BIN, MINUTES = 500, 0.02, (12, 120)


def simulated(minutes):
    rng, n_bins = np.random.default_rng(0), round(minutes * 60 / BIN)
    place = lfilter([0.14], [1, -0.99], rng.normal(size=(2, n_bins)))
    counts = np.empty((UNITS, n_bins), np.int16)
    for unit, centre in zip(counts, rng.normal(size=(UNITS, 2, 1)), strict=True):
        unit[:] = rng.poisson(BIN * (1 + 10 * np.exp(-((place - centre) ** 2).sum(axis=0))))
    return dk.Recording(counts, place, bin=BIN, simulated=True)


def run(decoder, minutes):
    recording, start = simulated(minutes), time.process_time()
    dk.run({"decoder": decoder, "cv": {"folds": 5}}, data=recording, jobs=1)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def delays(decoder):
    """The median and the 99th percentile of one push, in milliseconds."""
    recording = simulated(MINUTES[0])
    stream, times = dk.fit({"decoder": decoder}, data=recording).stream(), []
    for counts in recording.data.T[:2000]:
        start = time.perf_counter()
        stream.push(counts)
        times.append(time.perf_counter() - start)
    return 1000 * np.percentile(times, [50, 99])


def apart(function, *arguments):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    rows = []
    for decoder in sys.argv[1:] or ["wiener", "ridge", "kalman", "bayes", "state_space", "auto"]:
        row = {"decoder": decoder}
        for minutes in MINUTES:
            row[f"{minutes} min: CPU s"], row[f"{minutes} min: GB"] = apart(run, decoder, minutes)
        row["push, ms"], row["slowest 1%, ms"] = apart(delays, decoder)
        print(*row.values(), sep="\t", file=sys.stderr)
        rows.append(row)
    show(rows)
