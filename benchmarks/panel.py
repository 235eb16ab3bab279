"""The accuracy panel: 29 sets of real spike counts in 50 ms bins, and their folds."""

import numpy as np
from common import real_data
from scipy.io import loadmat
from sklearn.model_selection import StratifiedKFold

import decodekit as dk

FOLDS = 5
# Every third set. `auto` was designed without them.
HELD_OUT = {f"v1-{session:02}" for session in range(3, 28, 3)} | {"reach-all"}


def panel():
    """Yield each set's name and trials."""
    sessions = loadmat(real_data() / "ecker2010_v1/data_v1_binned_moving.mat", simplify_cells=True)
    for number, session in enumerate(sessions["data"], 1):
        units, directions, _, repeats = session["spikes"].shape
        spikes = session["spikes"][:, :, 20:70].transpose(1, 3, 0, 2)
        counts = spikes.reshape(directions * repeats, units, 10, 5).sum(axis=3)
        angles = np.repeat([float(c["direction"]) for c in session["conditions"]], repeats)
        yield f"v1-{number:02}", dk.Trials(counts, angles, bin=0.05, period=360)
    reach = loadmat(real_data() / "stevenson2011/StevensonV2.mat", simplify_cells=True)
    counts = np.stack([reach["spikes"][:, s - 1 : s + 9] for s in reach["startBins"]])
    x, y, _ = reach["targets"]
    angles = np.round(np.degrees(np.arctan2(y, x)) / 45) % 8 * 45
    yield "reach-30", dk.Trials(counts[:, :30], angles, bin=0.05, period=360)
    yield "reach-all", dk.Trials(counts[:, :, :6], angles, bin=0.05, period=360)


def folds(trials, seed=0):
    """Shuffled, stratified (train, test) rows; fewer than five only if a class is smaller."""
    _, codes, sizes = np.unique(trials.labels, return_inverse=True, return_counts=True)
    splitter = StratifiedKFold(min(FOLDS, sizes.min()), shuffle=True, random_state=seed)
    return list(splitter.split(codes, codes))
