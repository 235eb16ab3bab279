"""scikit-learn's own checks on every stage, and the parts of its contract that they miss."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator
from support import built_in, gaussian, quick

import decodekit as dk
from decodekit.plugins.selectors.rf_random import RfRandom

STAGES = [(kind, name) for kind in ("selector", "denoiser", "decoder") for name in built_in(kind)]
EVERY = {name for _, name in STAGES}
NETWORK_DECODERS = {"cnn", "gru", "mlp", "moderntcn", "timesnet", "itransformer"}
SERIES_DECODERS = {"kalman", "state_space"}
SERIES_DENOISERS = {"diffusion", "deepfilter", "fecam", "tcdae", "mecge"}

# Each check that some stages must fail: which, and why.
EXPECTED_FAILURES = [
    ("check_estimators_empty_data_messages", EVERY, "refused, in words about trials and channels"),
    ("check_positive_only_tag_during_fit", {"sqrt", "pid"}, "refused, in other words"),
    ("check_fit2d_1feature", {"max_correlation"}, "refused, in words about channels and bins"),
    ("check_decision_proba_consistency", {"pid"}, "the check passes negative counts"),
    ("check_dtype_object", {"pv", "lse"}, "labels must be angles"),
    ("check_classifiers_classes", {"pv", "lse"}, "labels must be angles"),
    ("check_classifiers_train", {"pv", "lse"}, "classes 0, 1 and 2 are nearly the same angle"),
    ("check_classifiers_train", {"max_correlation"}, "two features correlate by +1 or -1 only"),
    ("check_methods_sample_order_invariance", SERIES_DECODERS, "the rows of a series are in time"),
    ("check_methods_subset_invariance", SERIES_DECODERS, "the same"),
    ("check_regressor_multioutput", {"bayes"}, "a grid over five outputs is refused"),
    ("check_transformer_general", {"shuffle"}, "it shuffles training trials, and no others"),
    ("check_transformer_data_not_an_array", {"shuffle"}, "the same"),
    (
        "check_dict_unchanged",
        {"decorrnet", *NETWORK_DECODERS, *SERIES_DENOISERS},
        "the torch module is built from the weights on first use, and cached",
    ),
]


class RfRandomWithFields(RfRandom):
    """scikit-learn's checks cannot pass the channel table that it needs."""

    def check(self, info):
        super().check(with_fields(info))

    def candidates(self, info):
        return super().candidates(with_fields(info))


def with_fields(info):
    return dk.Info(channels=info.channels.assign(rf_overlap=1.0))


def small(kind, name):
    if name == "rf_random":
        return RfRandomWithFields(k=1)
    parameters = quick(kind, name) | ({"k": 1} if kind == "selector" else {})
    if name in NETWORK_DECODERS:  # enough to learn the checks' three blobs
        parameters |= {"epochs": 4, "lr": 0.02}
    if name in SERIES_DENOISERS:
        parameters |= {"epochs": 1, "batch_size": 4}
    return getattr(dk, kind)(
        name, **parameters, **({"period": 360} if name in ("pv", "lse") else {})
    )


@pytest.mark.parametrize(("kind", "name"), STAGES)
def test_check_estimator(kind, name, monkeypatch):
    if name in SERIES_DENOISERS:
        monkeypatch.setattr("decodekit.plugins.denoisers._series.STEPS_PER_EPOCH", 2)
    outcomes = check_estimator(small(kind, name), on_fail=None, on_skip=None)
    failed = {one["check_name"]: one["exception"] for one in outcomes if one["status"] == "failed"}
    assert len(outcomes) > 40
    assert set(failed) == {check for check, names, _ in EXPECTED_FAILURES if name in names}, failed


@pytest.mark.parametrize(
    ("stage", "parameters", "message"),
    [
        (dk.decoder("svm"), {"kernel": "typo"}, "kernel: 'typo': should be 'linear'"),
        (dk.decoder("lda"), {"shrinkage": 5}, "shrinkage: 5"),
        (dk.decoder("logistic"), {"C": "0.1"}, "C: write 0.1"),
        (dk.selector("anova"), {"k": -1}, "k: -1"),
        (dk.selector("anova"), {"k": 2.0}, "k: write 2"),
        (dk.denoiser("whiten"), {"across": "typo"}, "across: 'typo'"),
    ],
)
def test_fit_validates_parameters(stage, parameters, message):
    trials = gaussian()
    with pytest.raises(dk.DecodekitError, match=message):
        stage.set_params(**parameters).fit(trials.data, trials.labels)


def test_numpy_parameters_of_a_grid_search_are_accepted():
    trials = gaussian()
    selector = dk.selector("anova").set_params(k=np.int64(2), over=np.str_("bins"))
    assert selector.fit_transform(trials.data, trials.labels).shape == (90, 2, 4)
    dk.decoder("eld").set_params(C=np.array([0.1, 1])).fit(trials.data, trials.labels)


@pytest.mark.parametrize("decimals", [8, 2, -1], ids=["exact", "rounded", "whole"])
def test_a_continuous_target_is_refused(decimals):
    rng = np.random.default_rng(0)
    X, velocity = rng.normal(size=(1000, 3)), rng.normal(size=1000)
    y = (1000 * velocity).astype(int) if decimals < 0 else velocity.round(decimals)
    with pytest.raises(dk.DecodekitError, match="look continuous"):
        dk.decoder("lda").fit(X, y)
    for call in (dk.fit, dk.run):
        with pytest.raises(dk.DecodekitError, match="look continuous"):
            call({"decoder": "lda"}, data=dk.Trials(X, y))


def test_many_fractional_angles_are_classes_even_with_one_training_trial_each():
    angles = np.tile(np.arange(72) * 2.5, 2)
    tuned = np.cos(np.radians(2 * angles)[:, None] - np.linspace(0, 6, 30))
    trials = dk.Trials(tuned, angles, period=180)
    summary = dk.run({"decoder": "pv", "cv": {"folds": 2}}, data=trials).summary
    assert summary.set_index("metric")["mean"]["circular_error"] < 2


@pytest.mark.parametrize(
    "name", ["lda", "ridge", "logistic", "svm", "max_correlation", "pid", "eld"]
)
def test_two_classes_have_one_row_of_weights_that_points_to_the_second(name):
    rng = np.random.default_rng(0)
    y = np.array(["a", "b"])[(rng.random(200) < 0.3).astype(int)]
    X = rng.poisson(5 + 6 * np.outer(y == "b", [1, 0, 0, 0])).astype(float)
    ours, theirs = dk.decoder(name).fit(X, y), LogisticRegression().fit(X, y)
    assert (ours.coef_.shape, ours.intercept_.shape) == (
        theirs.coef_.shape,
        theirs.intercept_.shape,
    )
    assert ours.coef_[0, 0] == abs(ours.coef_).max()
    np.testing.assert_allclose(ours.decision_function(X), X @ ours.coef_[0] + ours.intercept_)


def test_a_tables_columns_must_keep_their_order():
    trials = gaussian(bins=1)
    table = pd.DataFrame(trials.data[:, :, 0], columns=list("abcdef"))
    decoder = dk.decoder("lda").fit(table, trials.labels)
    assert decoder.score(table, trials.labels) == decoder.score(trials.data, trials.labels)
    with pytest.raises(dk.DecodekitError, match="fitted on the columns a, b"):
        decoder.predict(table[list("fedcba")])
