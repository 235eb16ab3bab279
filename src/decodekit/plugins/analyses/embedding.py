"""A two-dimensional map of single trials."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt
from sklearn.isotonic import isotonic_regression
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from decodekit import Analysis, Findings, Pipeline, Plot, Results, Study, plugin
from decodekit.plugins.denoisers.pca import Pca
from decodekit.plugins.denoisers.shift_warp import MaxShift, ShiftWarp


@plugin
class Embedding(Analysis):
    """A t-SNE map of the trials, after PCA across channels and alignment in time.

    The map is made without labels. `neighbour_agreement` is the share of trials whose nearest
    neighbour on it has the same label. Its chance is that of any two trials recorded as far apart.

    n_components: principal components to keep.
    max_shift: the largest shift of a trial, as a share of the window; 0 turns alignment off.
    perplexity: t-SNE's neighbourhood size; at most a third of the trials is used.
    """

    citation: ClassVar[str] = "van der Maaten and Hinton 2008"
    generic_figures = False
    greater_is_better: ClassVar[dict[str, bool]] = {"neighbour_agreement": True}

    n_components: PositiveInt = 15
    max_shift: MaxShift = 0.1
    perplexity: PositiveFloat = 30.0

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        size = study.held_out_size(pipeline)
        neighbours = size.trials * min(size.trials, 3 * int(self.perplexity))
        return 2 * size.bytes + Pca(n_components=self.n_components).memory(size) + 80 * neighbours

    def run(self, study: Study, pipeline: Pipeline) -> Findings:
        held = study.held_out(pipeline)
        components = Pca(n_components=self.n_components).fit_transform(held.after, None, held.info)
        aligned = ShiftWarp(max_shift=self.max_shift).fit_transform(components)
        points = self._map(aligned.reshape(len(aligned), -1), study.seed_for())

        codes = study.target.encoded[held.rows]
        neighbours = NearestNeighbors(n_neighbors=1).fit(points).kneighbors()[1][:, 0]
        summary = {
            "metric": ["neighbour_agreement"],
            "mean": np.mean(codes[neighbours] == codes),
            "chance": _chance(codes, neighbours, held.times),
        }
        table = {
            "trial": study.trials.table.index[held.rows],
            "label": study.trials.labels[held.rows],
            "x": points[:, 0],
            "y": points[:, 1],
        }
        return Findings(pd.DataFrame(summary), tables={"embedding": pd.DataFrame(table)})

    def _map(self, features: np.ndarray, seed: int) -> np.ndarray:
        features = features - features.mean(axis=0)
        features /= features.std() or 1
        # Identical trials would be each other's neighbours in the file's order, which is often
        # that of the labels. Faint noise breaks such ties, and gives a lone feature a partner.
        features = np.pad(features, ((0, 0), (0, 1)))
        features += np.random.default_rng(seed).normal(0, 1e-3, features.shape)
        perplexity = min(self.perplexity, len(features) / 3)
        return TSNE(perplexity=perplexity, random_state=seed).fit_transform(features)

    @classmethod
    def figures(cls, results: Results) -> Iterator[Plot]:
        from decodekit.plugins.analyses._figures import embedding

        yield from embedding.draw(results)


def _chance(codes: np.ndarray, neighbours: np.ndarray, times: np.ndarray | None) -> float:
    """Drift makes neighbours of trials that are close in time, whose labels may agree anyway."""
    if times is None:
        return np.mean(np.bincount(codes)[codes] - 1) / (len(codes) - 1)
    in_order, lags = codes[times.argsort()], np.arange(1, len(codes))
    agreement = [np.mean(in_order[lag:] == in_order[:-lag]) for lag in lags]
    # Drift favours nearer trials, and cannot pick out those that are a whole cycle of labels apart.
    falling = isotonic_regression(agreement, sample_weight=len(codes) - lags, increasing=False)
    return falling[abs(times - times[neighbours]) - 1].mean()
