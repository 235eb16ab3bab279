"""`ccgp` and balanced decoding against Decodanda, and `rsa` against rsatoolbox, side by side.

    python benchmarks/geometry.py [ccgp] [balance] [rsa]

The recordings are used where DECODEKIT_TEST_DATA is set. All else is simulated.
"""

import os
import sys
import warnings
from functools import partial

import numpy as np
from common import real_data, show, timed

import decodekit as dk

DRAWS = 100
CHOICE = {
    "left": [
        {"type": "lick left", "response": "correct"},
        {"type": "lick right", "response": "incorrect"},
    ],
    "right": [
        {"type": "lick right", "response": "correct"},
        {"type": "lick left", "response": "incorrect"},
    ],
}


def simulated(n, channels, a, b, xor, agreement=0.5):
    """Two columns of two values, with codes of these sizes. The label is the first."""
    rng = np.random.default_rng(0)
    first = rng.permutation(np.arange(n) % 2)
    second = first ^ (rng.random(n) > agreement)
    codes = rng.normal(size=(3, channels)) * np.array([a, b, xor])[:, None] / channels**0.5
    X = np.c_[first, second, first ^ second] @ codes + rng.normal(size=(n, channels))
    return dk.Trials(X, first, table={"other": second})


def objects():
    """Two objects in two positions."""
    kept = {"stimulus_ID": ["car", "face"], "stimulus_position": ["upper", "lower"]}
    trials = dk.load(
        real_data() / "zhang2011_it", label="stimulus_ID", trials=kept, window=(0.1, 0.5), bin=0.4
    )
    return dk.Trials(trials.data, trials.labels, table={"other": trials.table["stimulus_position"]})


def mouse(label, other):
    (path,) = (real_data() / "dandi000006").glob("sub-anm372904*.nwb")
    timing = {"align": "cue_start_time", "relative_to": "start_time", "window": (0, 1), "bin": 1}
    answered = {"response": ["correct", "incorrect"]}
    trials = dk.load(path, define={"choice": CHOICE}, label=label, trials=answered, **timing)
    return dk.Trials(trials.data, trials.labels, table={"other": trials.table[other]})


def decodanda_of(trials):
    from decodanda import Decodanda

    columns = {"label": trials.labels, "other": trials.table["other"].to_numpy()}
    session = {
        "raster": trials.data[:, :, 0].astype(float),
        "trial": np.arange(len(trials)),
    } | columns
    values = {name: np.unique(column).tolist() for name, column in columns.items()}
    return Decodanda(data=session, conditions=values, zscore=True, min_activations_per_cell=0)


def score(trials, decoder, analysis, **cv):
    results = dk.run({"decoder": decoder, "analysis": analysis, "cv": cv}, data=trials)
    return results.summary["mean"].iloc[0]


def against_decodanda(sets, theirs, analysis, **cv):
    for name, trials in sets.items():
        np.random.seed(0)  # noqa: NPY002 - Decodanda draws from the global state
        seconds, mean = timed(partial(theirs, decodanda_of(trials)), repeats=2)
        row = {
            "data": name,
            "shape": "{} x {}".format(*trials.data.shape),
            "Decodanda": mean,
            "its seconds": seconds,
        }
        for decoder in ("svm", "lda", "ridge"):
            own, row[decoder] = timed(partial(score, trials, decoder, analysis, **cv), repeats=5)
            row[f"{decoder}, faster"] = seconds / own
        yield row


def ccgp():
    sets = {
        "factorised": simulated(400, 100, 3, 3, 0),
        "exclusive or": simulated(400, 100, 0, 0, 3),
        "mixed": simulated(400, 100, 3, 3, 1.5),
        "small": simulated(120, 30, 3, 3, 0),
        "large": simulated(2000, 300, 3, 3, 1.5),
    } | ({"IT": objects()} if HAS_RECORDINGS else {})

    def theirs(tool):
        return tool.CCGP_with_nullmodel("label", nshuffles=DRAWS)[0]

    return against_decodanda(
        sets, theirs, {"type": "ccgp", "across": "other", "permutations": DRAWS}
    )


def balance():
    sets = {
        "only the confound": simulated(600, 50, 0, 3, 0, agreement=0.85),
        "both": simulated(600, 50, 3, 3, 0, agreement=0.85),
    }
    if HAS_RECORDINGS:
        sets |= {"ALM, choice": mouse("choice", "type"), "ALM, side": mouse("type", "choice")}

    def theirs(tool):
        return tool.decode_with_nullmodel("label", 0.8, cross_validations=10, nshuffles=DRAWS)[0]

    analysis = {"type": "score", "patterns": False, "permutations": DRAWS}
    return against_decodanda(sets, theirs, analysis, folds=5, repeats=2, balance=["other"])


def rsatoolbox_of(trials, folds, distance):
    """Bins x pairs, with a noise precision for each bin."""
    from rsatoolbox.data import Dataset
    from rsatoolbox.data.noise import prec_from_unbalanced
    from rsatoolbox.rdm import calc_rdm

    found = []
    for X in np.moveaxis(trials.data, 2, 0).astype(float):
        data = Dataset(X, obs_descriptors={"label": trials.labels, "fold": folds})
        noise = None if distance == "euclidean" else prec_from_unbalanced(data, "label")
        rdm = calc_rdm(data, "crossnobis", "label", noise=noise, cv_descriptor="fold")
        found.append(rdm.get_vectors()[0])
    return np.array(found)


def distances(trials, distance):
    spec = {
        "analysis": {"type": "rsa", "width": trials.bin, "distance": distance},
        "cv": {"folds": 5},
    }
    count = len(np.unique(trials.labels))
    matrices = (
        dk.run(spec, data=trials).tables["rdm"]["distance"].to_numpy().reshape(-1, count, count)
    )
    return matrices[:, *np.triu_indices(count, 1)]


def over_time(n, channels, bins, classes):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n) % classes)
    X = rng.normal(size=(n, channels, bins)) + rng.normal(size=(n, 1, bins))
    X += rng.normal(size=(classes, channels, 1))[y] * np.linspace(0, 0.5, bins)
    return dk.Trials(X, y, bin=0.02, ordered=False)


def rsa():
    sets = {
        "small": over_time(120, 30, 20, 4),
        "medium": over_time(400, 100, 50, 8),
        "many classes": over_time(1000, 64, 100, 40),
        "many channels": over_time(400, 300, 30, 8),
    }
    if HAS_RECORDINGS:
        sets["IT"] = dk.load(
            real_data() / "zhang2011_it", label="stimulus_ID", window=(0, 0.5), bin=0.1
        )
    for name, trials in sets.items():
        plan = dk.validate({"analysis": "rsa", "cv": {"folds": 5}}, data=trials)
        folds = plan.studies[0].splitter.splits[0].fold_of
        for distance in ("mahalanobis", "euclidean"):
            seconds, theirs = timed(partial(rsatoolbox_of, trials, folds, distance))
            own, ours = timed(partial(distances, trials, distance))
            yield {
                "data": name,
                "shape": "{} x {} x {}".format(*trials.data.shape),
                "distance": distance,
                "correlation": f"{np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]:.4f}",
                "ratio of means": ours.mean() / theirs.mean(),
                "its seconds": seconds,
                "faster": seconds / own,
            }


HAS_RECORDINGS = bool(os.environ.get("DECODEKIT_TEST_DATA"))
WORK = {"ccgp": ccgp, "balance": balance, "rsa": rsa}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for work in [name for name in WORK if name in sys.argv] or WORK:
        show(list(WORK[work]()))
