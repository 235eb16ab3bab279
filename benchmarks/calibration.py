"""How often the tests find an effect where there is none, and how often one that is there.

    python benchmarks/calibration.py within|across|questions|power|panel [SIMULATIONS] [DESIGN ...]

A design is a position in `null_designs.DESIGNS`, or in `question_designs.QUESTIONS`. For `panel`,
the number is of seeds.
"""

import sys
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from common import show
from joblib import Parallel, delayed
from null_designs import DESIGNS, Design, randomised
from panel import FOLDS, panel, subset
from question_designs import BEYOND_THE_NULL, QUESTIONS

import decodekit as dk

METRICS = ["accuracy", "balanced_accuracy", "auc"]
PERMUTATIONS, SESSIONS, ALPHA = 39, 8, 0.05
# Trials, classes, drift, and a signal that is found about half of the time.
POWER = [
    (40, 2, "none", 0.2),
    (100, 2, "none", 0.125),
    (300, 2, "none", 0.072),
    (300, 2, "slow", 0.08),
    (180, 8, "none", 0.125),
    (80, 16, "none", 0.24),
]


def spec_of(design, seed, permutations):
    analysis = design.analysis or {"type": "score", "patterns": False}
    analysis = analysis | {"permutations": permutations}
    return {"seed": seed, "decoder": "ridge", "cv": design.cv, "analysis": analysis}


def alarms(table):
    """For each metric, whether any window is significant."""
    return [bool((table["p_corrected"][table["metric"] == m] <= ALPHA).any()) for m in METRICS]


def within(design, seed, signal=0.0):
    """Each metric's alarm in one session, and whether it got an onset."""
    X, columns = design.draw(np.random.default_rng(seed), signal)
    spec = spec_of(design, seed, PERMUTATIONS) | {"metrics": METRICS}
    results = dk.run(spec, data=dk.Trials(X, columns["y"], bin=0.1, table=columns), jobs=1)
    has_onset = "latency" in results.tables and results.tables["latency"]["onset"].notna().any()
    return [*alarms(results.summary), has_onset]


def across(design, seed):
    """Each metric's alarm in the test across sessions, which permutes and refits nothing."""
    rng = np.random.default_rng([seed, 1])
    with tempfile.TemporaryDirectory() as folder:
        for session in range(SESSIONS):
            X, columns = design.draw(rng)
            np.savez(Path(folder, f"{session}.npz"), X=X, **columns)
        dataset = {"type": "arrays", "path": f"{folder}/*.npz", "data": "X", "label": "y"}
        dataset |= {"axes": ["trial", "channel", "time"], "dt": 0.1}
        dataset["columns"] = {"trial": {name: name for name in design.columns}}
        spec = spec_of(design, seed, 0) | {"dataset": dataset, "metrics": METRICS}
        return alarms(dk.run(spec, jobs=1).tables["group"])


def power(design, signal, seed):
    """Whether accuracy is significant, and what it is: with shuffled folds, and by default."""
    X, columns = design.draw(np.random.default_rng(seed), signal)
    spec = spec_of(design, seed, PERMUTATIONS)
    runs = (dk.run(spec, data=dk.Trials(X, columns["y"], ordered=o), jobs=1) for o in (False, None))
    return [[run.summary["p"][0] <= ALPHA, run.summary["mean"][0]] for run in runs]


def percent(simulate, count, *arguments):
    done = Parallel(-1)(delayed(simulate)(*arguments, seed) for seed in range(count))
    return 100 * np.mean(done, axis=0)


def false_positives(simulate, count, designs):
    for design in designs:
        rates = dict(zip([*METRICS, "onset"], percent(simulate, count, design), strict=False))
        yield {"labels": design.name, "drift": design.drift} | rates


def asked(question, seed):
    return (QUESTIONS | BEYOND_THE_NULL)[question](np.random.default_rng(seed))


def false_answers(count, chosen):
    for position, question in enumerate(QUESTIONS | BEYOND_THE_NULL):
        if str(position) in chosen or not chosen:
            yield {"design": question, "false positives": percent(asked, count, question)}


def powers(count):
    for n, classes, drift, signal in POWER:
        cv = {"folds": min(10, n // classes)}
        found = percent(power, count, Design("", randomised(n, classes), drift, cv), signal)
        names = ["power, shuffled", "power", "accuracy, shuffled", "accuracy"]
        facts = {"trials": n, "classes": classes, "drift": drift}
        yield facts | dict(zip(names, found.T.ravel(), strict=True))


def panel_accuracies(seeds):
    """V1 is stored by direction, so its trials are put repeat by repeat, in a random order."""
    for decoder in ("lda", "auto"):
        found = []
        for (_, trials), seed in product(panel(), range(seeds)):
            rows = np.arange(len(trials))
            if trials.ordered is False:
                repeat = trials.table.groupby("condition").cumcount().to_numpy()
                rows = np.argsort(repeat + np.random.default_rng(seed).random(len(rows)))
            spec = {"seed": seed, "decoder": decoder, "cv": {"folds": FOLDS}}
            in_order = subset(trials, rows)
            runs = (dk.run(spec, data=replace(in_order, ordered=o)) for o in (False, True))
            found.append([run.summary["mean"][0] for run in runs])
        shuffled, ours = 100 * np.mean(found, axis=0)
        yield {"decoder": decoder, "accuracy, shuffled": shuffled, "accuracy": ours}


def main(what="within", count=1000, *chosen):
    designs = (DESIGNS[int(position)] for position in chosen or range(len(DESIGNS)))
    tables = {
        "within": false_positives(within, int(count), designs),
        "across": false_positives(across, int(count), designs),
        "questions": false_answers(int(count), chosen),
        "power": powers(int(count)),
        "panel": panel_accuracies(int(count)),
    }
    rows = []
    for row in tables[what]:
        print(*row.values(), sep="\t", file=sys.stderr)
        rows.append(row)
    show(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
