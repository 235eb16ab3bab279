"""scikit-learn's estimators as stages, given as objects."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from support import assert_same, gaussian, line

import decodekit as dk

CV = {"cv": {"folds": 3}}


@pytest.mark.parametrize(
    "selector", [SelectKBest(k=4), RFE(LogisticRegression(), n_features_to_select=4)]
)
def test_objects_in_every_place_equal_their_pipeline(selector):
    trials = gaussian(bins=1, ordered=False)
    steps = selector, StandardScaler(), PCA(2), SVC(C=3)
    spec = dict(zip(("selector", "preprocess", "denoiser", "decoder"), steps, strict=True))
    results = dk.run(spec | CV, data=trials)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    expected = cross_val_predict(
        make_pipeline(*steps), trials.data[:, :, 0], trials.labels, cv=folds
    )
    assert results.predictions["predicted"].tolist() == expected.tolist()
    assert set(results.summary["decoder"]) == {"SVC"}
    assert not hasattr(steps[3], "classes_")


def test_random_ones_follow_the_seed_and_resume(tmp_path):
    forest = make_pipeline(StandardScaler(), RandomForestClassifier(5))
    spec = {"decoder": [forest, RandomForestClassifier(3), RandomForestClassifier(4), "lda"]} | CV
    first, again = (dk.run(spec, tmp_path, data=gaussian()) for _ in range(2))
    assert again.record["timings"]["jobs_run"] == 0
    assert_same(first, dk.run(spec, data=gaussian()))
    assert first.summary["decoder"].unique()[2] == "RandomForestClassifier#2"


def test_objects_that_print_alike_are_not_taken_for_each_other(tmp_path):
    def score(function):
        spec = {"decoder": make_pipeline(FunctionTransformer(function), SVC())} | CV
        return line(dk.run(spec, tmp_path, data=gaussian(), overwrite=True).summary)["mean"]

    assert score(lambda X: X) > score(lambda X: 0 * X) + 0.2


def test_their_parameters_can_be_varied_and_tuned():
    entry = {"type": make_pipeline(PCA(), SVC()), "name": "mine"}
    entry |= {"svc__C": {"tune": [1e-3, 1]}, "pca__n_components": {"each": [2, 8]}}
    results = dk.run({"decoder": entry} | CV, data=gaussian())
    assert results.summary["decoder.pca__n_components"].unique().tolist() == [2, 8]
    assert set(results.tables["tuning"]["parameter"]) == {"mine.svc__C"}


def test_our_own_estimators_and_regressors_serve_too():
    trials = gaussian()
    named, given = (
        dk.run({"decoder": d} | CV, data=trials)
        for d in ({"type": "svm", "C": 0.1}, dk.decoder("svm", C=0.1))
    )
    assert named.summary["mean"].equals(given.summary["mean"])
    numbers = dk.Trials(trials.data, target=trials.data[:, 0, 0])
    assert (
        line(
            dk.run({"decoder": make_pipeline(StandardScaler(), Ridge())}, data=numbers).summary,
            "r2",
        )["mean"]
        > 0.9
    )


def test_a_model_of_an_object_predicts_but_is_not_saved(tmp_path):
    trials = gaussian(signal=3)
    model = dk.fit({"decoder": SVC()}, data=trials)
    np.testing.assert_array_equal(model.predict(trials.data), trials.labels)
    with pytest.raises(dk.DecodekitError, match="register its class"):
        model.save(tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"decoder": SVC}, "not its class"),
        ({"decoder": PCA()}, "no `predict`"),
        ({"decoder": {"type": SVC(), "c": 1}}, "Did you mean 'C'"),
        ({"decoder": "lda", "selector": PCA()}, "get_support"),
    ],
)
def test_mistakes_are_named(spec, cause):
    with pytest.raises(dk.DecodekitError, match=cause):
        dk.validate(spec, data=gaussian())
