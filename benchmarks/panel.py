"""The accuracy panel: 29 sets of real spike counts in 50 ms bins, and their folds."""

from dataclasses import replace

import numpy as np
from common import real_data
from sklearn.model_selection import StratifiedKFold

import decodekit as dk

FOLDS = 5
# Every third set. `auto` was designed without them.
HELD_OUT = {f"v1-{session:02}" for session in range(3, 28, 3)} | {"reach-all"}


def panel():
    """Yield each set's name and trials."""
    for session in range(1, 28):
        yield f"v1-{session:02}", gratings(session)
    yield "reach-30", subset(reaches(stop=0.5), channels=slice(30))
    yield "reach-all", reaches(stop=0.3)


def folds(trials, seed=0):
    """Shuffled, stratified (train, test) rows; fewer than five only if a class is smaller."""
    _, codes, sizes = np.unique(trials.labels, return_inverse=True, return_counts=True)
    splitter = StratifiedKFold(min(FOLDS, sizes.min()), shuffle=True, random_state=seed)
    return list(splitter.split(codes, codes))


def gratings(session):
    return dk.load(
        real_data() / "ecker2010_v1/data_v1_binned_moving.mat",
        root=f"data.{session}",
        first_index=1,
        data="spikes",
        axes=["channel", "condition", "time", "trial"],
        dt="10 ms",
        start="-200 ms",
        columns={"condition": {"direction": "conditions.*.direction"}},
        label="direction",
        period=360,
        window=(0, 0.5),
        bin=0.05,
    )


def reaches(stop):
    trials = dk.load(
        real_data() / "stevenson2011/StevensonV2.mat",
        data="spikes",
        axes=["channel", "time"],
        dt="50 ms",
        events="startBins",
        first_index=1,
        columns={"trial": {"target": "targets"}},
        label=["target_1", "target_2"],
        window=(0, stop),
    )
    degrees = np.degrees(np.arctan2(trials.table["target_2"], trials.table["target_1"]))
    return replace(trials, labels=np.round(degrees / 45) % 8 * 45, period=360)


def subset(trials, rows=slice(None), channels=slice(None), bins=slice(None)):
    """Some of the trials, channels and bins."""
    data = trials.data[rows][:, channels, bins]
    return dk.Trials(data, trials.labels[rows], bin=trials.bin, period=trials.period)
