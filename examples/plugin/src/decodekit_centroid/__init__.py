import numpy as np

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


@dk.hookimpl
def decodekit_decoders():
    return {"centroid": Centroid}
