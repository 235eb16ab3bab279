"""Cross-validated distances, as the margins of linear discriminants on held-out class means.

With weights w = P m from the training trials' class means m and noise precision P, the distance
of classes j and k is (w_j - w_k) . (n_j - n_k), where n are the test trials' class means. Nothing
in w depends on n, so classes that do not differ have a distance of 0 on average.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from decodekit import (
    LinearDecoder,
    LinearReadout,
    Metric,
    Prediction,
    Stack,
    Target,
    Unsuitable,
    plugin,
)
from decodekit.plugins._numerics.design import Labelings, transposed
from decodekit.plugins._numerics.discriminant import fit_discriminants


@plugin
class Contrasts(LinearDecoder):
    """The weights w, divided by the number of features."""

    distance: Literal["mahalanobis", "euclidean"] = "mahalanobis"
    shrinkage: float | None = None

    weight_copies = 10

    def fit_stack(
        self, stack: Stack, labelings: np.ndarray, n_classes: int
    ) -> Iterator[LinearReadout]:
        shrinkage = "pooled" if self.shrinkage is None else self.shrinkage
        if self.distance == "mahalanobis":
            readouts = fit_discriminants(stack, labelings, n_classes, shrinkage)  # type: ignore[arg-type]
        else:
            readouts = _class_means(stack, Labelings(labelings, n_classes, stack.dtype))
        n_features = stack.X.shape[2]
        return (LinearReadout(r.weights / n_features, r.offsets / n_features) for r in readouts)


def _class_means(stack: Stack, labelings: Labelings) -> Iterator[LinearReadout]:
    first = stack.X[:, :1]
    X, members = stack.X - first, labelings.members  # changes no distance, and spares precision
    for train in stack.trains:
        shares = np.zeros_like(members)
        shares[:, train] = members[:, train] / labelings.sizes(train).reshape(-1, 1).clip(min=1)
        weights = transposed(shares @ X)
        offsets = -(first @ weights).reshape(len(X), *labelings.shape)
        yield LinearReadout(weights.reshape(*weights.shape[:2], *labelings.shape), offsets)


def distances(truth: np.ndarray, fold: Prediction, target: Target) -> np.ndarray:
    """Of one fold's scores, ... x P x trials x K: ... x P x K x K, NaN for an untested class."""
    members = (truth[:, None] == np.arange(target.n_outputs)[:, None]) * target.equal_weights(
        truth, fold.rows
    )[:, None]
    with np.errstate(invalid="ignore"):
        means = (members / members.sum(axis=-1, keepdims=True)) @ fold.scores
    own = np.diagonal(means, axis1=-2, axis2=-1)
    return own[..., None] + own[..., None, :] - means - transposed(means)


class MeanDistance(Metric):
    needs = "scores"
    by_fold = weighs_cells = True
    title = "mean distance"
    unit = "squared, per feature"

    def check(self, target: Target) -> None:
        if target.n_outputs < 2:
            raise Unsuitable("needs two classes")

    def score_stack(self, truth: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        first, second = np.triu_indices(target.n_outputs, 1)
        pairs = distances(truth, prediction, target)[..., first, second]
        with np.errstate(invalid="ignore"):
            return np.nansum(pairs, axis=-1) / np.count_nonzero(~np.isnan(pairs), axis=-1)

    def chance(self, truth: np.ndarray) -> float:
        return 0.0
