"""Eight real recordings of a continuous variable, and each decoder's accuracy and time on them.

    python benchmarks/continuous_panel.py [DECODER ...]

The first 16,000 bins, 5 contiguous folds with a gap of 5 s, causal, on one core.
"""

import sys
import time

import numpy as np
from common import real_data, show
from scipy.io import loadmat

import decodekit as dk

CV = {"folds": 5, "gap": 5}
LENGTH = 16_000


def rebinned(counts, target, dt, factor=1, period=None):
    """From time x channels and time x outputs."""
    n_bins = min(len(counts) // factor, LENGTH)

    def by_bin(values):
        return np.reshape(values[: n_bins * factor], (n_bins, factor, -1)).astype(float)

    if period:
        turns = np.exp(2j * np.pi * by_bin(target) / period).mean(axis=1)
        means = np.angle(turns) * period / (2 * np.pi) % period
    else:
        means = by_bin(target).mean(axis=1)
    sums = by_bin(counts).sum(axis=1).astype(np.float32)
    return dk.Recording(sums.T, means.T, bin=dt * factor, period=period)


def from_spikes(trains, times, outputs, start, stop, dt=0.1):
    edges = np.arange(start, stop, dt)
    counts = np.column_stack([np.histogram(train, edges)[0] for train in trains])
    target = np.column_stack([np.interp(edges[:-1] + dt / 2, times, one) for one in outputs])
    return rebinned(counts, target, dt)


def linear_track(folder):
    body = (folder / "trajectory.videoPositionTracking").read_bytes()
    track = np.frombuffer(body.partition(b"<End settings>\n")[2], [("t", "<u4"), ("xy", "<u2", 4)])
    tetrodes = loadmat(folder / "spikes.mat", squeeze_me=True)["spikes"]
    cells = [cell for tetrode in tetrodes for cell in np.ravel(tetrode) if np.size(cell)]
    trains = [np.atleast_1d(np.ravel(cell["time"])[0]) for cell in cells]
    trains = [train for train in trains if train.size]
    return from_spikes(trains, track["t"] / 30_000, track["xy"][:, :2].T, 4430, 5375)


def panel():
    """Each recording's name and data."""
    folder = real_data() / "continuous"
    file = loadmat(real_data() / "stevenson2011/StevensonV2.mat")
    yield "M1, hand velocity", rebinned(file["spikes"].T, file["handVel"][:2].T, 0.05)
    file = loadmat(folder / "miller_s1/s1_data.mat")
    yield "S1, hand velocity", rebinned(file["spikes"], file["vel"], 0.05)
    for rat in ("achilles", "buddy"):
        file = np.load(folder / f"grosmark_hc11/{rat}.npz")
        yield f"CA1, track ({rat})", rebinned(file["x"], 100 * file["b"][:, 0], 0.025, 4)
    file = loadmat(folder / "barbieri2005/PlaceCellDataAnimal1.mat", simplify_cells=True)
    trains, times = [neuron["spikeTimes"] for neuron in file["neuron"]], file["time"]
    place = 35 * file["x"], 35 * file["y"]
    yield "CA1, open field", from_spikes(trains, times, place, times[0], times[-1])
    yield "CA1, track (nelpy)", linear_track(folder / "nelpy_linear")
    file = loadmat(folder / "peyrache2015/dataHD.mat")
    yield (
        "thalamus, heading",
        rebinned(file["Qrun"], np.degrees(file["angRun"][:, 1]), 0.01, 10, 360),
    )
    events, place = (
        loadmat(folder / f"rubin2019/{name}.mat", squeeze_me=True)[name]
        for name in ("neuronal_activity_mat", "position_per_frame")
    )
    yield "CA1, calcium", rebinned(events.T, place, 0.05, 2)


def main(*decoders):
    decoders = decoders or ("wiener", "ridge", "kalman", "bayes", "state_space", "auto")
    rows, unexplained = [], []
    for name, recording in panel():
        rows.append({"recording": name, "channels x bins": "{} x {}".format(*recording.data.shape)})
        for decoder in decoders:
            start = time.process_time()
            r2 = dk.run({"decoder": decoder, "cv": CV}, data=recording, jobs=1).summary["mean"][0]
            rows[-1][decoder] = f"{r2:.3f} ({(time.process_time() - start) / CV['folds']:.2f} s)"
            unexplained.append(1 - r2)
        print(*rows[-1].values(), file=sys.stderr)
    means = np.exp(np.log(unexplained).reshape(len(rows), -1).mean(axis=0))
    last = {"recording": "1 - R², geometric mean", "channels x bins": ""}
    show([*rows, last | dict(zip(decoders, means, strict=True))])


if __name__ == "__main__":
    main(*sys.argv[1:])
