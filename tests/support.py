"""What several test files need."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd

import decodekit as dk
from decodekit.core.basics.parameters import signature
from decodekit.core.registry.discovery import installed

# For `install`.
PLAIN_ESTIMATORS = """
    @dk.hookimpl
    def decodekit_decoders():
        return {
            "bayes": "sklearn.naive_bayes:GaussianNB",
            "neighbours": "sklearn.neighbors:KNeighborsRegressor",
            "svc": "sklearn.svm:SVC",
        }

    @dk.hookimpl
    def decodekit_denoisers():
        return {
            "svd": "sklearn.decomposition:PCA",
            "scaler": "sklearn.preprocessing:StandardScaler",
            "binned": "sklearn.preprocessing:KBinsDiscretizer",
        }
"""

OWN_PARAMETERS = {
    "ccgp": {"across": "day", "permutations": 5},
    "shattering": {"conditions": ["label", "day"]},
    "populations": {"by": "id", "shuffles": 5},
}


def built_in(kind):
    return [plugin.name for plugin in installed().of_kind(kind) if plugin.package == "decodekit"]


def classifiers():
    return [name for name in built_in("decoder") if isinstance(dk.decoder(name), dk.Decoder)]


def quick(kind, name):
    """Parameters that keep a plugin's fit short on tiny data."""
    wanted = {"epochs": 2, "k": 4, "train": {"day": 0}, "test": {"day": 1}}
    if kind == "analysis" and name != "transfer":
        return OWN_PARAMETERS.get(name, {})
    taken = signature(installed().find(kind, name).load())
    return {key: value for key, value in wanted.items() if key in taken}


def gaussian(n=90, channels=6, bins=4, classes=3, signal=0.5, seed=0, **keys):
    """Simulated trials with shared noise and class means in every bin."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % classes)
    X = rng.normal(size=(n, channels, bins)) + rng.normal(size=(n, 1, bins))
    X += signal * rng.normal(size=(classes, channels, bins))[y]
    return dk.Trials(X, y, **{"bin": 0.1} | keys)


def folds_of(spec, trials):
    return dk.validate({"decoder": "lda"} | spec, data=trials).studies[0].splitter.splits[0].folds


def accuracy(results, **where):
    table = results.summary[results.summary["metric"] == "accuracy"]
    for name, value in where.items():
        table = table[table[name] == value]
    return table["mean"].item() if len(table) == 1 else table["mean"].to_numpy()


def assert_same(ours, theirs):
    for name in ("summary", "scores", "predictions"):
        pd.testing.assert_frame_equal(getattr(ours, name), getattr(theirs, name), check_exact=True)
    assert ours.tables.keys() == theirs.tables.keys()
    for name, table in ours.tables.items():
        pd.testing.assert_frame_equal(table, theirs.tables[name], check_exact=True)


@contextmanager
def dask_client(n_workers=1, **options):
    """Of a cluster of worker processes on this machine."""
    from distributed import Client, LocalCluster

    options |= {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=n_workers, **options) as cluster, Client(cluster) as client:
        yield client


def command(*arguments):
    return [sys.executable, "-m", "decodekit", *map(str, arguments)]


def cli(*arguments, **options):
    """The command line in a process of its own."""
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def planted(n=240, channels=24, a=0.0, b=0.0, xor=0.0, agreement=0.5, bins=1, seed=0, **keys):
    """Simulated trials with columns `a`, the label, and `b`, whose codes are this far apart."""
    rng = np.random.default_rng(seed)
    first = rng.permutation(np.arange(n) % 2)
    second = first ^ (rng.random(n) > agreement)
    axes = np.linalg.qr(rng.normal(size=(channels, 3)))[0].T * np.array([[a], [b], [xor]])
    X = (
        rng.normal(size=(n, channels, bins))
        + (np.c_[first, second, first ^ second] @ axes)[..., None]
    )
    return dk.Trials(X, first, **{"bin": 0.1, "table": {"a": first, "b": second}} | keys)


def line(table, metric="balanced_accuracy", **where):
    """The one line of a results table with these values."""
    for name, value in (where | {"metric": metric}).items():
        table = table[table[name] == value]
    assert len(table) == 1, table
    return table.iloc[0]
