import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from decodekit.core.data.info import Info
from decodekit.plugins._numerics.warping import warp_distances
from decodekit.plugins.decoders.warp_knn import WarpKnn

NO_WARP = {"shortest": 1, "longest": 1, "stretches": 1}


def test_distances_equal_the_definition():
    rng = np.random.default_rng(0)
    A, B, factors = rng.normal(size=(3, 2, 20)), rng.normal(size=(4, 2, 20)), [0.7, 1.0, 1.42]

    def distance(a, b, factor):
        positions = np.linspace(0, 19, int(20 * factor))
        a = np.array([np.interp(positions, np.arange(20), row) for row in a])[:, :20]
        return np.mean((a - b[:, : a.shape[1]]) ** 2)

    expected = [[min(distance(a, b, factor) for factor in factors) for b in B] for a in A]
    np.testing.assert_allclose(warp_distances(A, B, np.array(factors)), expected)


def test_without_warps_or_smoothing_it_is_nearest_neighbours_on_z_scores():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(100, 3, 6)) * [[1], [10], [1e-6]], np.arange(40) % 2
    decoder = WarpKnn(neighbours=5, smoothing=1e-6, **NO_WARP).fit(X[:40], y)
    Z = (X / X[:40].std(axis=(0, 2))[:, None]).reshape(100, -1)
    expected = KNeighborsClassifier(5).fit(Z[:40], y).predict(Z[40:])
    np.testing.assert_array_equal(decoder.predict(X[40:]), expected)


def test_warping_forgives_changes_of_speed():
    rng = np.random.default_rng(2)
    y = np.arange(200) % 8
    phases, cycles = rng.uniform(0, 6, (8, 6, 1)), rng.uniform(3, 5, (6, 1))
    time = np.linspace(0, 1, 80) * rng.uniform(0.8, 1.25, (200, 1, 1))
    X = np.sin(phases[y] + 2 * np.pi * cycles * time) + rng.normal(size=(200, 6, 80))

    def accuracy(**options):
        return WarpKnn(**options).fit(X[:40], y[:40], Info(bin=0.01)).score(X[40:], y[40:])

    assert accuracy() > max(0.9, accuracy(**NO_WARP) + 0.2)


def test_a_tied_vote_goes_to_the_nearest_trial():
    X = np.array([[0.0], [-9], [1], [9]])
    decoder = WarpKnn(neighbours=2).fit(X, ["a", "a", "b", "b"])
    assert decoder.predict([[0.4], [0.6]]).tolist() == ["a", "b"]
