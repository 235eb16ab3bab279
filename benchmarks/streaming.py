"""Time to a decision for each 20 ms of new data: `stream.push` beside a full forward pass.

A `cnn` on 1,024 channels with a window of 150 bins, on one thread. The forward pass is plain
PyTorch on a window that is scaled already; `predict` also checks and scales its input.
"""

import time

import numpy as np
import torch
from common import show
from networks import N_CHANNELS, PlainCnn, simulated
from threadpoolctl import threadpool_limits

import decodekit as dk

WINDOW, STEP, N_DECISIONS = 150, 20, 1000


def main():
    X, y = simulated(100, 0)
    model = dk.fit({"decoder": {"type": "cnn", "epochs": 3}}, data=dk.Trials(X, y, bin=0.001))
    signal = np.resize(X, (N_DECISIONS * STEP // WINDOW + 2, *X.shape[1:]))
    signal = signal.swapaxes(0, 1).reshape(N_CHANNELS, -1)
    plain, stream = PlainCnn().eval(), model.stream()
    stream.push(signal[:, :WINDOW])
    ways = {
        "forward pass": (WINDOW, lambda x: plain(torch.from_numpy(x)[None]).argmax()),
        "model.predict": (WINDOW, lambda x: model.predict(x[None])[0]),
        "stream.push": (STEP, stream.push),
    }
    times, decisions = {}, {}
    for way, (width, decide) in ways.items():
        times[way], decisions[way] = [], []
        for stop in WINDOW + STEP * np.arange(1, N_DECISIONS + 1):
            samples = signal[:, stop - width : stop].copy()
            with torch.inference_mode():
                start = time.perf_counter()
                decisions[way].append(decide(samples))
                times[way].append(1e3 * (time.perf_counter() - start))
    show(
        [
            {
                "way": way,
                "median, ms": np.median(taken),
                "99th percentile, ms": np.percentile(taken, 99),
                "times faster": np.median(times["forward pass"]) / np.median(taken),
            }
            for way, taken in times.items()
        ]
    )
    agreement = np.mean(np.ravel(decisions["stream.push"]) == decisions["model.predict"])
    print(f"The stream agrees with predict on {agreement:.1%} of the windows.")


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main()
