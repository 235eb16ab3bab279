import numpy as np
import pytest
from mne.decoding import SlidingEstimator
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import f_classif
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import gaussian

import decodekit as dk

TRIALS = gaussian()
X, y = TRIALS.data, TRIALS.labels


def test_anova_ranks_as_the_f_statistic():
    selector = dk.selector("anova", k=2).fit(X, y)
    ranking = np.argsort(-f_classif(X.mean(axis=2), y)[0])
    assert selector.ranking_.tolist() == ranking.tolist()
    np.testing.assert_array_equal(selector.transform(X), X[:, np.sort(ranking[:2])])


def test_zscore_uses_the_training_trials():
    expected = StandardScaler().fit(X[:50].reshape(50, -1)).transform(X[50:].reshape(40, -1))
    np.testing.assert_allclose(
        dk.denoiser("zscore").fit(X[:50]).transform(X[50:]).reshape(40, -1), expected
    )


@pytest.mark.parametrize("n", [5, 90])
def test_pca_is_scikit_learns(n):
    ours = dk.denoiser("pca", n_components=3).fit_transform(X[:n, :, 0])
    np.testing.assert_allclose(ours, PCA(3).fit_transform(X[:n, :, 0]), atol=1e-9)


def test_pool_sums_counts_and_averages_the_rest():
    counts = dk.Trials(np.ones((4, 2, 3)), [0, 1, 0, 1])
    assert (
        dk.denoiser("pool").fit_transform(counts.data, info=counts.info()).tolist()
        == [[[3], [3]]] * 4
    )
    np.testing.assert_allclose(
        dk.denoiser("pool").fit_transform(X, info=TRIALS.info())[..., 0], X.mean(axis=2)
    )


def test_smooth_has_the_asked_width_and_keeps_a_constant():
    smooth = dk.denoiser("smooth", sd="30 ms", bin=0.01)
    impulse = smooth.fit_transform(np.eye(61)[None, [30]])[0, 0]
    assert np.sqrt(impulse @ (np.arange(61) - 30) ** 2) == pytest.approx(3, rel=0.02)
    np.testing.assert_allclose(smooth.fit_transform(np.ones((1, 1, 5))), 1)
    with pytest.raises(dk.DecodekitError, match="give `bin`"):
        dk.denoiser("smooth", sd=0.03).fit(X)


def test_shuffle_keeps_each_class_values_and_removes_correlations():
    trials = gaussian(600, bins=1, signal=0)
    shuffle = dk.denoiser("shuffle")
    shuffled = shuffle.fit_transform(trials.data, trials.labels)
    own = trials.labels == 0
    np.testing.assert_array_equal(np.sort(shuffled[own], axis=0), np.sort(trials.data[own], axis=0))
    assert np.corrcoef(trials.data[:, :2, 0].T)[0, 1] > 0.4
    assert abs(np.corrcoef(shuffled[:, :2, 0].T)[0, 1]) < 0.12
    np.testing.assert_array_equal(shuffle.transform(trials.data), trials.data)


def test_stages_work_in_scikit_learn_and_mne():
    pipeline = make_pipeline(dk.selector("anova", k=5), dk.denoiser("zscore"), dk.decoder("lda"))
    assert cross_val_score(pipeline, X, y.astype(str)).mean() > 0.6
    assert GridSearchCV(pipeline, {"anova__k": [1, 6]}).fit(X, y).best_params_ == {"anova__k": 6}
    assert SlidingEstimator(pipeline, verbose="error").fit(X, y).score(X, y).min() > 0.5


def test_bad_input_is_named():
    with pytest.raises(NotFittedError):
        dk.decoder("lda").predict(X)
    with pytest.raises(dk.DecodekitError, match="fitted on 6 channels x 4 bins, but got 4 x 6"):
        dk.decoder("lda").fit(X, y).predict(X.swapaxes(1, 2))
    with pytest.raises(dk.DecodekitError, match="NaN"):
        dk.decoder("lda").fit(X * np.nan, y)
    with pytest.raises(dk.DecodekitError, match="signed"):
        dk.decoder("pid").fit(X, y)
    with pytest.raises(dk.DecodekitError, match="Did you mean 'shrinkage'"):
        dk.decoder("lda", shrinkge=0.1)
