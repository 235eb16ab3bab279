"""Nearest neighbours under a time-warp distance."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.utils import gen_batches

from decodekit import Duration, ScoringDecoder, Size, plugin
from decodekit.plugins._numerics.arrays import class_means
from decodekit.plugins._numerics.shrinkage import inverse_sd
from decodekit.plugins._numerics.warping import smoothing_matrix, warp_distances

PAPER_BIN = 0.01
TRIALS_AT_ONCE = 512


@plugin
class WarpKnn(ScoringDecoder):
    """Nearest neighbours among smoothed trajectories, allowing each trial its own speed.

    Channels are z-scored and projected on the principal components of the class averages. Unlike
    the paper's script, it fits both on training trials only, and gives a tied vote to the class
    with the nearest trial. Bins of unknown width are taken to be 10 ms.

    neighbours: how many trials vote; never more than the average class holds.
    components: principal components kept.
    smoothing: SD of the Gaussian that smooths each trial.
    average_smoothing: the same for the class averages, before their components are found.
    shortest, longest: the range of factors by which a trial is stretched.
    stretches: how many evenly spaced factors are tried.
    """

    neighbours: PositiveInt = 10
    components: PositiveInt = 15
    smoothing: Duration = 0.03
    average_smoothing: Duration = 0.05
    shortest: PositiveFloat = 0.7
    longest: PositiveFloat = 1.42
    stretches: Annotated[int, Field(gt=0, le=1000)] = 15

    citation = "Willett et al. 2021, Nature 593:249"

    def memory(self, size: Size) -> int:
        trajectories = 8 * size.trials * min(self.components, size.channels) * size.bins
        distances = 32 * min(TRIALS_AT_ONCE, size.trials) * size.trials
        return 2 * size.bytes + 3 * trajectories + distances + 32 * size.bins**2

    def fit(self, X: Any, y: Any, info: Any = None) -> Self:
        _, n_channels, n_bins = X.shape
        bin = info.bin or PAPER_BIN
        self.codes_ = self.encode(y)
        scale = inverse_sd((X - X[:1, :, :1]).var(axis=(0, 2), dtype=float))[:, None]
        averages = class_means(X, self.codes_)
        averages = averages @ smoothing_matrix(n_bins, self.average_smoothing / bin)
        self.centre_ = averages.mean(axis=(0, 2))[:, None]
        points = ((averages - self.centre_) * scale).swapaxes(1, 2).reshape(-1, n_channels)
        # Centred points span one dimension fewer than their number; the next axis is arbitrary.
        kept = min(self.components, len(points) - 1)
        self.projection_ = np.linalg.svd(points, full_matrices=False)[2][:kept] * scale.T
        self.smoother_ = smoothing_matrix(n_bins, self.smoothing / bin)
        self.trajectories_ = self._trajectories(X)
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        """Votes, plus less than one vote for having the nearest trial."""
        factors = np.linspace(self.shortest, self.longest, self.stretches)
        n_classes = len(self.classes_)
        voters = min(self.neighbours, len(self.codes_) // n_classes)
        scores = np.empty((len(X), n_classes))
        for batch in gen_batches(len(X), TRIALS_AT_ONCE):
            distances = warp_distances(self._trajectories(X[batch]), self.trajectories_, factors)
            nearest = self.codes_[distances.argsort(axis=1, kind="stable")[:, :voters]]
            votes = nearest[:, :, None] == np.arange(n_classes)
            closeness = votes / np.arange(2, voters + 2)[:, None]
            scores[batch] = votes.sum(axis=1) + closeness.max(axis=1)
        return scores

    def _trajectories(self, X: np.ndarray) -> np.ndarray:
        batches = gen_batches(len(X), TRIALS_AT_ONCE)
        projected = np.concatenate([self.projection_ @ (X[b] - self.centre_) for b in batches])
        return projected @ self.smoother_
