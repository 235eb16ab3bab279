from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import decodekit as dk


class Centroid(dk.Decoder):
    """The class whose mean trial is nearest.

    power: the exponent of the distance.
    """

    def __init__(self, power: float = 2.0):
        self.power = power

    def fit(self, X, y):
        self.centroids_ = np.stack([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict(self, X):
        distances = [(abs(X - mean) ** self.power).sum(axis=(1, 2)) for mean in self.centroids_]
        return self.classes_[np.argmin(distances, axis=0)]


class WorstErrors(dk.Metric):
    """The share of errors in the class that has the most."""

    greater_is_better = False
    bounds = (0, 1)

    def score(self, truth, prediction):
        wrong = truth != prediction.values
        return max(wrong[truth == label].mean() for label in np.unique(truth))


class Separation(dk.Analysis):
    """In each bin, the share of variance that lies between the classes."""

    def run(self, study, pipeline):
        held = study.held_out(pipeline)
        X, labels = held.after, study.trials.labels[held.rows]
        if X.shape[2] != study.whole[1]:
            raise dk.DecodekitError("separation needs the data's own bins")
        means = {label: X[labels == label].mean(axis=0) for label in np.unique(labels)}
        between = np.stack([means[label] for label in labels]).var(axis=0)  # channels x bins
        total = X.var(axis=0) + 1e-12
        bins = study.time_columns([(i, i + 1) for i in range(X.shape[2])])
        course = bins | {"metric": "separation", "mean": between.sum(axis=0) / total.sum(axis=0)}
        by_channel = pd.DataFrame({"share": between.sum(axis=1) / total.sum(axis=1)})
        return dk.Findings(pd.DataFrame(course), tables={"separation": by_channel})

    @classmethod
    def figures(cls, results):
        figure = Figure((5, 3), layout="constrained")
        axes = figure.subplots()
        axes.hist(results.tables["separation"]["share"], bins=20)
        axes.set(xlabel="Share of variance between classes", ylabel="Channels")
        yield dk.Plot("separation-by-channel", "Each channel's separation, in all rows.", figure)


@dataclass
class Counts(dk.Dataset):
    """A text file with a line for each trial and unit: trial, cue, unit, and a count per bin.

    path: the .counts file.
    dt: the width of a bin.
    """

    path: Path
    dt: dk.Seconds = 0.1

    suffixes = (".counts",)

    def load(self, request):
        lines = pd.read_csv(self.path).set_index(["trial", "unit"]).sort_index()
        (trials, units), counts = lines.index.levels, lines.drop(columns="cue").to_numpy()
        if not lines.index.equals(pd.MultiIndex.from_product([trials, units])):
            raise dk.DecodekitError("each trial needs one line for each unit", key="path")
        data = counts.reshape(len(trials), len(units), -1)
        table = lines[["cue"]].groupby("trial").first()
        return dk.Trials(data, bin=self.dt, table=table, channels=pd.DataFrame(index=units))


@dk.hookimpl
def decodekit_decoders():
    return {"centroid": Centroid}


@dk.hookimpl
def decodekit_metrics():
    return {"worst_errors": WorstErrors}


@dk.hookimpl
def decodekit_analyses():
    return {"separation": Separation}


@dk.hookimpl
def decodekit_datasets():
    return {"counts": Counts}
