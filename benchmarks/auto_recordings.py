"""`auto` beyond the panel: other recordings, short and early windows, few units and few trials."""

import numpy as np
import pandas as pd
from baselines import PIPELINES, error_and_seconds
from common import real_data, show
from panel import HELD_OUT, panel, subset
from threadpoolctl import threadpool_limits

import decodekit as dk


def recordings():
    """Yield the name of each group of sets, and one set of it."""
    folder = real_data()
    yield "IT", dk.load(folder / "zhang2011_it", label="stimulus_ID", window=(0.1, 0.5), bin=0.05)
    alm = dk.load(
        folder / "dandi000006/sub-anm372904_ses-20170619.nwb",
        label="type",
        align="cue_start_time",
        relative_to="start_time",
        trials={"response": "correct", "is_good": 1},
        window=(-1, 0),
        bin=0.1,
    )
    yield "ALM", alm
    rates = dk.load(
        folder / "hatsopoulos2004/Dataset1.mat",
        data="R",
        axes=["channel", "trial"],
        columns={"trial": {"direction": "direction"}},
        label="direction",
        period=8,
    )
    yield "Hatsopoulos", rates
    yield from (("held-out third", trials) for name, trials in panel() if name in HELD_OUT)


def variants(trials):
    rng = np.random.default_rng(0)
    _, n_units, n_bins = trials.data.shape
    yield "all", trials
    if n_bins > 1:
        yield "first 2 bins", subset(trials, bins=slice(2))
        yield "middle bin", subset(trials, bins=[n_bins // 2])
    yield "10 units", subset(trials, channels=rng.choice(n_units, 10, replace=False))
    by_class = [np.flatnonzero(trials.labels == label) for label in np.unique(trials.labels)]
    few = np.concatenate([rng.permutation(rows)[:10] for rows in by_class])
    yield "10 trials a class", subset(trials, rows=np.sort(few))


def main():
    estimators = {"auto": dk.decoder("auto")} | PIPELINES
    rows = [
        {"recording": recording, "part": part}
        | {name: error_and_seconds(e, trials)[0] for name, e in estimators.items()}
        for recording, whole in recordings()
        for part, trials in variants(whole)
        if (recording, part) != ("held-out third", "all")  # accuracy.py has that one
    ]
    errors = pd.DataFrame(rows).groupby(["recording", "part"], sort=False).mean()
    errors.loc[("mean", ""), :] = errors.mean()
    baselines = errors[list(PIPELINES)]
    table = errors[["auto", baselines.mean().idxmin()]].assign(best=baselines.min(axis=1))
    table.loc[("mean", ""), "best"] = table["best"].iloc[:-1].mean()
    show(table.map("{:.3f}".format).reset_index().to_dict("records"))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
