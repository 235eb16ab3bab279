import numpy as np

from decodekit.plugins._numerics.shrinkage import shrunk_correlation, whitening_matrix, within_class


def test_the_share_is_near_the_one_with_least_error():
    rng = np.random.default_rng(0)
    truth = 0.5 ** np.abs(np.subtract.outer(range(40), range(40)))
    samples = rng.multivariate_normal(np.zeros(40), truth, 50)
    sample = np.corrcoef(samples.T)
    least = min(
        np.linalg.norm((1 - share) * sample + share * np.eye(40) - truth)
        for share in np.linspace(0, 1, 51)
    )
    assert np.linalg.norm(shrunk_correlation(samples)[0] - truth) < 1.05 * least


def test_two_rows_are_no_evidence_of_correlation():
    row = np.random.default_rng(0).normal(size=10)
    assert shrunk_correlation(np.array([row, -row]))[2] >= 0.5 - 1e-9


def test_whitening_in_any_unit_with_a_silent_column():
    rng = np.random.default_rng(1)
    samples = rng.normal(size=(20000, 4)) @ (np.eye(4) + 0.3) * [1, 1e-6, 1e3, 0]
    white = samples @ whitening_matrix(samples)[0]
    np.testing.assert_allclose(np.cov(white.T), np.diag([1, 1, 1, 0]), atol=0.01)


def test_what_is_constant_within_classes_leaves_no_residual():
    codes = np.arange(21) % 3
    assert not within_class(np.array([0.1, 0.7, 1e9])[codes, None], codes).any()
