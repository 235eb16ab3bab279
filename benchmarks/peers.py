"""decodekit against MNE, scikit-learn and Decodanda on simulated data, side by side.

    python benchmarks/peers.py [sliding] [generalization] [auc] [permutations] [decodanda] [process]

Each peer runs with one worker (all BLAS threads) and with a worker per core; the faster counts.
"""

import io
import subprocess
import sys
import tempfile
import warnings
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
from common import show, timed
from mne.decoding import GeneralizingEstimator, SlidingEstimator, cross_val_multiscore
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedKFold, permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import decodekit as dk

FOLDS = StratifiedKFold(10, shuffle=True, random_state=0)  # decodekit's default folds
# Trials, channels, bins, classes. The last has more features than trials.
SHAPES = [(200, 100, 50, 2), (800, 300, 20, 4), (2780, 1024, 4, 10), (200, 1000, 20, 2)]
PERMUTATIONS = 1000
PENALTY = 1.0  # C, the default on both sides


def simulated(n_trials, n_channels, n_bins, n_classes):
    """Poisson counts with a shared gain, and class information that grows over time."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n_trials) % n_classes)
    tuning = rng.normal(size=(n_classes, n_channels, 1)) * np.linspace(0.4, 1.6, n_bins + 1)[1:]
    rates = 3 * np.exp(tuning[y] / np.sqrt(n_channels) + 0.2 * rng.normal(size=(n_trials, 1, 1)))
    return rng.poisson(rates).astype(float), y


def peer_of(name, n_features):
    """The same model in scikit-learn."""
    classifier = {
        "lda": LinearDiscriminantAnalysis("lsqr", shrinkage="auto"),
        "ridge": RidgeClassifier(alpha=n_features),
        "logistic": LogisticRegression(C=PENALTY),
        "svm": SVC(kernel="linear", C=PENALTY),
    }[name]
    return make_pipeline(StandardScaler(), classifier)


def ours(name, X, y, analysis, metric="accuracy"):
    entry = {"type": name} | ({"C": PENALTY} if name in ("logistic", "svm") else {})
    spec = {"decoder": entry, "analysis": analysis} | (
        {"metrics": "auc"} if metric == "auc" else {}
    )
    summary = dk.run(spec, data=dk.Trials(X, y, bin=0.02)).summary
    return summary["mean"][summary["metric"] == metric].mean()


def line(work, name, X, peer, own):
    return {
        "work": work,
        "decoder": name,
        "trials x channels x bins": " x ".join(map(str, X.shape)),
        "peer, s": peer[0],
        "decodekit, s": own[0],
        "times faster": peer[0] / own[0],
        "score, peer": float(peer[1]),
        "score, decodekit": float(own[1]),
    }


def at_better_worker_count(work):
    """`work(workers, share)` is tried on a small share of the job, then run in full."""
    work(-1, 0)  # starts the workers
    workers = min((1, -1), key=lambda count: timed(lambda: work(count, 0), repeats=1)[0])
    return timed(lambda: work(workers, 1), repeats=2, budget=3)


def over_time(work, names):
    wrapper, analysis = {
        "sliding": (SlidingEstimator, "sliding"),
        "generalization": (GeneralizingEstimator, "time_generalization"),
        "auc": (SlidingEstimator, "sliding"),
    }[work]
    metric, scoring = ("auc", "roc_auc_ovr") if work == "auc" else ("accuracy", None)
    for name in names:
        for shape in SHAPES:
            X, y = simulated(*shape)
            model = wrapper(peer_of(name, X.shape[1]), scoring=scoring, verbose="error")

            def theirs(workers, share, X=X, y=y, model=model):
                cv = FOLDS if share else list(FOLDS.split(y, y))[:2]
                bins = X if share else X[:, :, : max(1, X.shape[2] // 4)]
                return cross_val_multiscore(
                    model, bins, y, cv=cv, n_jobs=workers, verbose="error"
                ).mean()

            peer = at_better_worker_count(theirs)
            own = timed(partial(ours, name, X, y, analysis, metric), repeats=5, budget=3)
            yield line(work, name, X, peer, own)


def permutations(names):
    """The peer's time is linear in the count, so it runs a few permutations and is scaled up."""
    for name in [name for name in names if name in ("lda", "ridge")]:
        for n_trials, n_channels, _, n_classes in SHAPES:
            X, y = simulated(n_trials, n_channels, 1, n_classes)
            model, count = peer_of(name, n_channels), 2 if n_channels >= 1000 else 40

            def theirs(workers, share, X=X, y=y, model=model, count=count):
                cv = FOLDS if share else list(FOLDS.split(y, y))[:1]
                options = {"cv": cv, "n_permutations": count, "n_jobs": workers}
                return permutation_test_score(model, X[:, :, 0], y, **options)[0]

            seconds, accuracy = at_better_worker_count(theirs)
            # The fit to the true labels runs alone, so on two workers it costs as much as two.
            peer = seconds / (count + 2) * PERMUTATIONS, accuracy
            analysis = {"type": "score", "permutations": PERMUTATIONS}
            own = timed(lambda name=name, X=X, y=y, a=analysis: ours(name, X, y, a), budget=3)
            yield line("1,000 permutations", name, X, peer, own)


def decodanda(names):
    """Two classes, ten splits, 25 shuffles: each tool with its usual linear decoder."""
    from decodanda import Decodanda

    X, y = simulated(200, 100, 1, 2)
    session = {"raster": X[:, :, 0], "trial": np.arange(len(y)), "stimulus": y}

    def theirs(parallel):
        tool = Decodanda(data=session, conditions={"stimulus": [0, 1]})
        options = {"cross_validations": 10, "nshuffles": 25, "parallel": parallel}
        with redirect_stdout(io.StringIO()):
            return tool.decode(training_fraction=0.9, **options)[0]["stimulus"]

    peer = min(timed(lambda p=parallel: theirs(p), repeats=1) for parallel in (False, True))
    for name in names:
        own = timed(lambda name=name: ours(name, X, y, {"type": "score", "permutations": 25}))
        yield line("shuffle null, Decodanda", name, X, peer, own)


SCRIPT = """
import numpy as np
from mne.decoding import SlidingEstimator, cross_val_multiscore
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
data = np.load("data.npz")
model = SlidingEstimator(make_pipeline(StandardScaler(), LDA("lsqr", shrinkage="auto")))
cv = StratifiedKFold(10, shuffle=True, random_state=0)
scores = cross_val_multiscore(model, data["X"], data["y"], cv=cv).mean(axis=0)
np.savetxt("scores.csv", scores)
"""
FIGURE = """
import matplotlib.pyplot as plt
plt.plot(scores)
plt.savefig("scores.png")
"""
SPEC = """
dataset: {path: data.npz, data: X, axes: [trial, channel, time], dt: 0.02,
          columns: {trial: {y: y}}, label: y}
decoder: lda
analysis: sliding
"""


def process(names):
    """From starting Python to files on disk."""
    X, y = simulated(200, 50, 20, 2)
    for work, script, flag in [
        ("tables", SCRIPT, "--no-report"),
        ("figures too", SCRIPT + FIGURE, "--report"),
    ]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            np.savez(folder / "data.npz", X=X, y=y)
            (folder / "spec.yaml").write_text(SPEC)
            outs = (folder / f"out{i}" for i in range(9))

            def python(*arguments, folder=folder):
                subprocess.run(
                    [sys.executable, *arguments], cwd=folder, check=True, capture_output=True
                )

            peer, _ = timed(lambda script=script: python("-c", script))
            own, _ = timed(
                lambda f=flag, o=outs: python(
                    "-m", "decodekit", "run", "spec.yaml", f, "--out", next(o)
                )
            )
            summary = dk.read_results(folder / "out0").summary
            scores = np.loadtxt(folder / "scores.csv").mean(), summary["mean"][::2].mean()
            yield line(f"whole process, {work}", "lda", X, (peer, scores[0]), (own, scores[1]))


WORK = {
    "sliding": lambda names: over_time("sliding", names),
    "generalization": lambda names: over_time("generalization", names),
    "auc": lambda names: over_time("auc", [n for n in names if n in ("lda", "logistic")]),
    "permutations": permutations,
    "decodanda": decodanda,
    "process": process,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    decoders = ["lda", "ridge", "logistic", "svm"]
    decoders = [name for name in decoders if name in sys.argv] or decoders
    for work in [name for name in WORK if name in sys.argv] or WORK:
        show(list(WORK[work](decoders)))
