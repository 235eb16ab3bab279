"""Accuracy of each network's defaults on 500 new simulated trials, after few and many trials.

Usage: python benchmarks/network_accuracy.py [CHANNELS [DECODER ...]]
"""

import sys

import torch
from common import show

import decodekit as dk

DECODERS = ["cnn", "gru", "mlp", "moderntcn", "timesnet", "itransformer"]


def main(n_channels=128, *names):
    keys = {"n_channels": int(n_channels), "window": (0.05, 0.2), "bin": 0.01}
    test = dk.load("sim_v1v4", repeats=50, seed=1, **keys)
    sets = [dk.load("sim_v1v4", repeats=repeats, **keys) for repeats in (20, 278)]
    rows = [{"decoder": name} for name in names or DECODERS]
    for row in rows:
        for trials in sets:
            decoder = dk.decoder(row["decoder"]).fit(trials.data, trials.labels)
            row[f"{len(trials)} trials"] = decoder.score(test.data, test.labels)
            row[f"epochs for {len(trials)}"] = len(decoder.history_["loss"])
    show(rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(*sys.argv[1:])
