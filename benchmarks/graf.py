"""The PID against the ideal observer, and Graf et al.'s decoders on 27 real V1 sessions."""

from functools import partial

import numpy as np
from common import real_data, show

import decodekit as dk

DECODERS = ["eld", "cb_eld", "pid", "lse", "pv"]


def ideal_observer():
    """Simulated independent Poisson counts, whose true means the ideal observer knows."""
    keys = {"n_classes": 72, "period": 360, "duration": 1.28, "bin": 1.28, "gain": 40}
    simulate = partial(dk.load, "lnp", correlation=0, **keys)
    tested, expected = simulate(repeats=200, seed=1), simulate(repeats=1, noiseless=True)
    means = expected.data[:, :, 0]
    best = (tested.data[:, :, 0] @ np.log(means).T - means.sum(axis=1)).argmax(axis=1)
    row = {"ideal observer": (expected.labels[best] == tested.labels).mean()}
    for repeats in 50, 200, 1000:
        trained = simulate(repeats=repeats, seed=2)
        pid = dk.decoder("pid").fit(trained.data, trained.labels)
        row[f"pid, {repeats} trials each"] = pid.score(tested.data, tested.labels)
    show([row])


def recordings():
    """The sessions of Ecker et al. (2010)."""
    dataset = {
        "path": str(real_data() / "ecker2010_v1/data_v1_binned_moving.mat"),
        "type": "arrays",
        "root": "data.*",
        "data": "spikes",
        "axes": ["channel", "condition", "time", "trial"],
        "dt": "10 ms",
        "start": "-200 ms",
        "columns": {"condition": {"direction": "conditions.*.direction"}},
        "label": "direction",
        "period": 360,
        "window": [0, 0.5],
        "bin": 0.5,
    }
    analysis = {"type": "neurometric", "max_delta": 30}
    spec = {"dataset": dataset, "decoder": DECODERS, "cv": {"folds": 5}}
    results = dk.run(spec | {"analysis": ["score", analysis]}, jobs=1)
    scores = results.summary.query("analysis == 'score'")
    table = scores.pivot(index="dataset", columns=["metric", "decoder"], values="mean")
    accuracy = table["accuracy"]
    neighbours = results.tables["pair_accuracy"].groupby("decoder")["accuracy"].mean()
    show(
        [
            {
                "decoder": name,
                "accuracy": accuracy[name].mean(),
                "mean error": table["circular_error", name].mean(),
                "neighbours": neighbours[name],
                "sessions below eld": int((accuracy[name] < accuracy["eld"]).sum()),
                "above": int((accuracy[name] > accuracy["eld"]).sum()),
            }
            for name in DECODERS
        ]
    )


if __name__ == "__main__":
    ideal_observer()
    recordings()
