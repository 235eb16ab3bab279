"""Times every plugin through the command line, `dk.run` and the estimator, beside its nearest peer.

    python benchmarks/everything.py [NAME ...]

The data is simulated, and the large input is ten times the small one. Runs have 3 folds, and
networks train for 3 epochs. `peer` is one fit and prediction, like `estimator`; for analyses it is
the whole job. Memory is the command's peak, without workers. File readers are in nwb_loading.py,
and what serves only continuous targets is in the continuous_*.py scripts.
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
from common import is_for_classes, show, timed
from mne.decoding import GeneralizingEstimator, SlidingEstimator, cross_val_multiscore
from peers import peer_of, simulated
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import StandardScaler

import decodekit as dk
from decodekit.core.basics.parameters import signature
from decodekit.core.registry.discovery import installed

SIZES = {"small": (192, 32, 10, 8), "large": (768, 80, 10, 8)}
PARAMETERS = {"epochs": 3, "k": 16, "train": {"day": 0}, "test": {"day": 1}}
OWN_PARAMETERS = {
    "ccgp": {"across": "day"},
    "shattering": {"conditions": ["y"]},
    "populations": {"by": "area"},
}
DATASET = {
    "path": "data.npz",
    "data": "X",
    "axes": ["trial", "channel", "time"],
    "dt": 0.02,
    "columns": {
        "trial": {"y": "y", "day": "day"},
        "channel": {"rf_overlap": "overlap", "area": "area"},
    },
    "label": "y",
    "period": 360,
}


def peer_work(name, X, y):
    """What a user of scikit-learn or MNE would run instead, if there is such a thing."""
    flat, lda = X.reshape(len(X), -1), peer_of("lda", 0)
    if name in ("lda", "ridge", "logistic", "svm", "auto"):
        model = lda if name == "auto" else peer_of(name, flat.shape[1])
        return lambda: model.fit(flat, y).predict(flat)
    return {
        "pid": lambda: MultinomialNB().fit(X.sum(axis=2), y).predict(X.sum(axis=2)),
        "max_correlation": lambda: (
            NearestCentroid().fit(Z := StandardScaler().fit_transform(flat), y).predict(Z)
        ),
        "anova": lambda: X[:, SelectKBest(k=16).fit(X.sum(axis=2), y).get_support()],
        "zscore": lambda: StandardScaler().fit_transform(flat),
        "pca": lambda: PCA(15).fit_transform(X.swapaxes(1, 2).reshape(-1, X.shape[1])),
        "score": lambda: cross_val_score(lda, flat, y, cv=3),
        "sliding": lambda: cross_val_multiscore(SlidingEstimator(lda, verbose="error"), X, y, cv=3),
        "time_generalization": lambda: cross_val_multiscore(
            GeneralizingEstimator(lda, verbose="error"), X, y, cv=3
        ),
    }.get(name)


def command_line(spec_file):
    """Seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        command = [sys.executable, "-m", "decodekit", "run", spec_file, "--out", out]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        peak = 0
        while process.poll() is None:
            peak = max(peak, resident(process.pid))
            time.sleep(0.02)
        assert process.returncode == 0
        return time.perf_counter() - start, round(peak / 1e6)


def resident(pid):
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def measure(plugin, size, folder):
    X, codes = simulated(*SIZES[size])
    X, y = X.astype(np.float32), 45 * codes
    channels = {"overlap": np.ones(X.shape[1]), "area": np.arange(X.shape[1]) % 3}
    np.savez(folder / "data.npz", X=X, y=y, day=np.arange(len(y)) % 2, **channels)
    wanted = PARAMETERS | (
        {"repeats": {"small": 10, "large": 100}[size]} if plugin.kind == "dataset" else {}
    )
    parameters = {key: value for key, value in wanted.items() if key in signature(plugin.load())}
    if plugin.kind == "analysis" and plugin.name != "transfer":
        parameters = OWN_PARAMETERS.get(plugin.name, {})
    spec = {"dataset": DATASET, "decoder": "lda", "cv": {"folds": 3}}
    key = "metrics" if plugin.kind == "metric" else plugin.kind
    (spec_file := folder / "spec.yaml").write_text(
        json.dumps(spec | {key: {"type": plugin.name} | parameters})
    )

    def alone():
        if plugin.kind == "dataset":
            return dk.load(plugin.name, **parameters)
        stage = getattr(dk, plugin.kind)(plugin.name, **parameters).fit(X, y, info)
        return stage.predict(X) if plugin.kind == "decoder" else stage.transform(X)

    info = dk.load(DATASET | {"path": folder / "data.npz"}).info()
    peer, (seconds, megabytes) = peer_work(plugin.name, X, y), command_line(spec_file)
    return {
        "command, s": seconds,
        "MB": megabytes,
        "dk.run, s": timed(lambda: dk.run(spec_file), budget=1.5)[0],
        "estimator, s": "" if plugin.kind in ("analysis", "metric") else timed(alone, budget=1)[0],
        "peer, s": timed(peer, budget=1)[0] if peer else "",
    }


def both_sizes(plugin, folder):
    small, large = (measure(plugin, size, folder) for size in SIZES)

    def text(value):
        return f"{value:.2g}" if isinstance(value, float) and value < 10 else f"{value:.0f}"

    print(plugin.name, file=sys.stderr)
    pairs = {key: f"{text(small[key])} / {text(large[key])}" if small[key] else "" for key in small}
    return {"kind": plugin.kind, "plugin": plugin.name} | pairs


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    plugins = [
        plugin
        for plugin in installed().plugins
        if plugin.name in (sys.argv[1:] or [plugin.name])
        and (plugin.kind != "dataset" or plugin.load().simulated)
        and is_for_classes(plugin)
    ]
    with tempfile.TemporaryDirectory() as name:
        show([both_sizes(plugin, Path(name)) for plugin in plugins])
