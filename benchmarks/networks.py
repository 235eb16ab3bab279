"""Training time per epoch of `cnn` and `gru`, beside the plain PyTorch way.

Simulated trials of 1,024 channels x 150 bins, on one thread as in a run. The plain way is timed
twice: with batches cast to float32 after they are collated, and with each trial cast before.
Our times include fitting the scaling; the plain way's do not.

Usage: python benchmarks/networks.py [cnn | gru] [EPOCHS]
"""

import sys
from functools import partial

import numpy as np
import torch
from common import show, timed
from torch import nn
from torch.utils.data import DataLoader, Dataset

import decodekit as dk
from decodekit.plugins._numerics.batches import has_bfloat16

N_CHANNELS, N_CLASSES, N_TEST = 1024, 10, 200
# Training trials and epochs.
SIZES = {"cnn": (768, 2), "gru": (256, 1)}


class PlainTrials(Dataset):
    """A float64 array, z-scored one trial at a time."""

    def __init__(self, X, y, mean, sd, dtype):
        self.X, self.y, self.mean, self.sd, self.dtype = X, y, mean, sd, dtype

    def __len__(self):
        return len(self.X)

    def __getitem__(self, trial):
        return torch.from_numpy((self.X[trial] - self.mean) / self.sd).to(self.dtype), self.y[trial]


class PlainCnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential()
        for inputs in (N_CHANNELS, 32, 32):
            self.layers.extend([nn.Conv1d(inputs, 32, 3, padding=1), nn.ReLU(), nn.BatchNorm1d(32)])
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(32, N_CLASSES))

    def forward(self, x):
        return self.head(self.layers(x).mean(2))


class PlainGru(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(N_CHANNELS, 128, 3, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(nn.Dropout(0.6), nn.Linear(256, N_CLASSES))

    def forward(self, x):
        return self.head(self.gru(x.mT)[0].mean(1))


def train_plainly(name, trials, epochs):
    torch.manual_seed(0)
    module = {"cnn": PlainCnn, "gru": PlainGru}[name]()
    optimiser = torch.optim.Adam(module.parameters(), 1e-3)
    for _ in range(epochs):
        for x, y in DataLoader(trials, 256, shuffle=True):
            optimiser.zero_grad()
            nn.functional.cross_entropy(module(x.float()), y).backward()
            optimiser.step()
    return module.eval()


def simulated(n_trials, seed):
    trials = dk.load("sim_v1v4", repeats=-(-n_trials // 10), seed=seed, window=(0, 0.15), bin=0.001)
    return trials.data[:n_trials], np.unique(trials.labels, return_inverse=True)[1][:n_trials]


def compare(name, epochs=None):
    n_trials, usual_epochs = SIZES[name]
    epochs = int(epochs or usual_epochs)
    (X, y), (X_test, y_test) = simulated(n_trials, 0), simulated(N_TEST, 1)
    dk.decoder(name, epochs=1).fit(X[:4], y[:4])  # torch loads much on first use
    results = {}

    wide = X.astype(float)
    mean, sd = wide.mean(axis=0), wide.std(axis=0)
    for cast, dtype in {"batch": torch.float64, "trial": torch.float32}.items():
        trials = PlainTrials(wide, y, mean, sd, dtype)
        seconds, module = timed(partial(train_plainly, name, trials, epochs), 1)
        with torch.no_grad():
            predicted = module(torch.from_numpy((X_test - mean) / sd).float()).argmax(1).numpy()
        results[f"plain, cast per {cast}"] = seconds, np.mean(predicted == y_test)
    plain = {f"against {way}": seconds for way, (seconds, _) in results.items()}

    for kind, precision in [("float32", "float32"), ("bfloat16", "auto")][: 1 + has_bfloat16()]:
        decoder = dk.decoder(name, epochs=epochs, validation=0, precision=precision)
        seconds, _ = timed(partial(decoder.fit, X, y), 2, budget=3)
        results[f"decodekit, {kind}"] = seconds, decoder.score(X_test, y_test)
    return [
        {"network": name, "way": way, "trials": n_trials, "s per epoch": seconds / epochs}
        | {against: theirs / seconds for against, theirs in plain.items()}
        | {"epochs": epochs, "accuracy": accuracy}
        for way, (seconds, accuracy) in results.items()
    ]


if __name__ == "__main__":
    torch.set_num_threads(1)
    show(compare(*sys.argv[1:]) if sys.argv[1:] else compare("cnn") + compare("gru"))
