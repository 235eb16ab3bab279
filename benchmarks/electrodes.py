"""The share of planted informative electrodes that each reading of `se` ranks first."""

import torch
from common import show

import decodekit as dk

READINGS = {
    "paper": {"sparsity": 0, "weighted": False},
    "penalty alone": {"weighted": False},
    "default": {},
}


def main():
    rows = [{"reading": name} for name in READINGS]
    for n_channels, repeats in [(128, 20), (1024, 20), (1024, 60)]:
        trials = dk.load("sim_v1v4", n_channels=n_channels, repeats=repeats, window=(0.05, 0.2))
        planted = trials.channels["informative"].to_numpy()
        for row, options in zip(rows, READINGS.values(), strict=True):
            se = dk.selector("se", k=int(planted.sum()), **options).fit(trials.data, trials.labels)
            row[f"{se.k} of {n_channels}, {len(trials)} trials"] = planted[se.selected].mean()
    show(rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    main()
