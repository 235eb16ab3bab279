import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

import decodekit as dk
from decodekit.errors import DecodekitError
from decodekit.plugins.analyses._figures import correlations, information, weight_angles

UPPER = np.triu_indices(5, 1)


def run(data=None, analysis=None, **spec):
    return dk.run(
        {"analysis": {"type": "correlations", **(analysis or {})}, **spec}, data=data, jobs=1
    )


def means(results, **names):
    rows = results.summary
    for column, value in names.items():
        rows = rows[rows[column] == value]
    return rows.set_index("metric")["mean"]


@pytest.fixture
def tuned():
    """Trials x channels x bins with shared noise, their labels, and each trial's class mean."""
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(4), [20, 30, 25, 25])
    X = (
        5 * rng.normal(size=(4, 5, 3))[y]
        + rng.normal(size=(100, 5, 3))
        + rng.normal(size=(100, 1, 1))
    )
    return X, y, np.array([X[y == label].mean(axis=0) for label in range(4)])


@pytest.mark.parametrize("over", ["counts", "bins"])
def test_matrices_equal_numpy(tuned, over):
    X, y, tuning = tuned
    results = run(dk.Trials(X, y, bin=0.1), {"over": over})
    samples = (lambda A: A.sum(axis=2).T) if over == "counts" else np.hstack
    noise, signal = (np.corrcoef(samples(A))[UPPER] for A in (X - tuning[y], tuning))
    table, summary = results.tables["correlations"], means(results)
    np.testing.assert_array_equal(table[["channel_1", "channel_2"]].T, UPPER)
    np.testing.assert_allclose(table[["noise", "signal"]].T, [noise, signal], atol=1e-9)
    assert summary["noise_correlation"] == pytest.approx(noise.mean())
    assert summary["abs_noise_correlation"] == pytest.approx(np.abs(noise).mean())
    assert summary["wasserstein"] == pytest.approx(wasserstein_distance(noise, signal))


def test_silent_channels_and_units_change_nothing(tuned):
    X, y, _ = tuned
    padded = np.concatenate([1e-6 * X, np.full((100, 1, 3), 0.1)], axis=1)
    np.testing.assert_allclose(*(means(run(dk.Trials(A, y))) for A in (X, padded)))


def test_chance_is_the_size_of_independent_channels_correlations():
    X = np.random.default_rng(0).normal(size=(12, 300))
    row = (
        run(dk.Trials(X, np.arange(12) % 4))
        .summary.set_index("metric")
        .loc["abs_noise_correlation"]
    )
    assert row["mean"] == pytest.approx(row["chance"], rel=0.01)


def test_two_classes_have_no_signal_correlation():
    summary = means(run(dataset="sim_gaussian"))
    assert np.isnan(summary["signal_correlation"]) and np.isfinite(summary["noise_correlation"])


def test_before_and_after_a_denoiser():
    results = run(dataset={"type": "lnp", "repeats": 100}, denoiser=["none", "shuffle", "whiten"])
    raw, shuffled, whitened = (means(results, denoiser=d) for d in ("none", "shuffle", "whiten"))
    assert shuffled["noise_correlation_before"] == raw["noise_correlation"] > 0.15
    assert abs(shuffled["noise_correlation"]) < 0.005
    assert shuffled["signal_similarity"] == pytest.approx(1)
    assert shuffled["wasserstein_change"] == pytest.approx(raw["noise_correlation"], abs=0.01)
    assert whitened["abs_noise_correlation"] < whitened["abs_noise_correlation_before"] / 2
    stages = results.tables["correlations"].groupby("denoiser")["stage"].nunique()
    assert stages.to_dict() == {"none": 1, "shuffle": 2, "whiten": 2}


def test_a_denoiser_is_not_scored_on_its_own_trials():
    X = np.random.default_rng(0).normal(size=(120, 30))
    summary = run(dk.Trials(X, np.arange(120) % 3), denoiser="whiten").summary.set_index("metric")
    row = summary.loc["abs_noise_correlation"]
    assert row["chance"] == pytest.approx(np.sqrt(2 / np.pi / 57), rel=0.01)
    assert row["mean"] > 0.9 * row["chance"]


def test_selected_channels_keep_their_ids(tuned):
    X, y, _ = tuned
    X[:, [0, 2]] = np.random.default_rng(1).normal(size=(100, 2, 3))
    trials = dk.Trials(X, y, channels=pd.DataFrame(index=list("abcde")))
    table = run(trials, selector={"type": "anova", "k": 3}).tables["correlations"]
    assert list(table["channel_1"] + table["channel_2"]) == ["bd", "be", "de"]


def test_output_is_bounded_but_the_summary_covers_all_pairs():
    tables = run(dataset={"type": "lnp", "n_channels": 1000, "bin": 0.5}).tables
    assert len(tables["correlations"]) == 128 * 127 / 2
    assert tables["correlation_histogram"]["noise"].sum() == 1000 * 999 / 2


def test_weight_angles():
    decoders = ["pid", {"type": "pid", "name": "same"}, "lda"]
    keys = {"repeats": 60, "n_channels": 20, "bin": 0.5}
    table = run(None, {"decoders": decoders}, dataset={"type": "lnp", **keys}).tables[
        "weight_angles"
    ]
    assert table.query("pair == 'pid vs same'")["angle"].max() < 1e-4
    trials = dk.load("lnp", **keys)
    A, B = (dk.decoder(name).fit(trials.data, trials.labels).coef_ for name in ("pid", "lda"))
    cosines = 1 - cdist(A - A.mean(axis=0), B - B.mean(axis=0), "cosine").diagonal()
    angles = table.query("pair == 'pid vs lda'")["angle"]
    np.testing.assert_allclose(angles, np.degrees(np.arccos(cosines)), atol=0.01)


@pytest.mark.parametrize(
    ("decoders", "message"),
    [
        (["pid", "pv"], "weights for each class"),
        (["pid", "pid"], "name"),
        (["pid", "elld"], "'eld'"),
    ],
)
def test_decoders_are_checked_before_fitting(decoders, message):
    with pytest.raises(DecodekitError, match=message):
        dk.validate({"dataset": "lnp", "analysis": {"type": "correlations", "decoders": decoders}})


@pytest.mark.parametrize("analysis", ["correlations", "information"])
def test_pseudo_populations_are_refused(tuned, analysis):
    with pytest.raises(DecodekitError, match="simultaneously"):
        dk.validate({"analysis": analysis}, data=dk.Trials(*tuned[:2], simultaneous=False))


def test_figures():
    results = dk.run(
        {
            "dataset": {"type": "lnp", "n_channels": 8, "bin": 0.5},
            "denoiser": {"type": "pca", "n_components": 3},
            "analysis": [{"type": "correlations", "decoders": ["lda", "ridge"]}, "information"],
        },
        jobs=1,
    )
    plots = [plot for m in (correlations, weight_angles, information) for plot in m.draw(results)]
    matrices, angles, scaling = (plot.figure for plot in plots)
    images = [axes.images[0].get_array() for axes in matrices.axes if axes.images]
    assert [len(image) for image in images] == [8, 8, 3, 3]
    assert images[0][1, 0] == results.tables["correlations"]["noise"][0]
    assert angles.legends[0].texts[0].get_text() == "lda vs ridge"
    information_found = means(results, analysis="information")["information"]
    assert scaling.axes[0].lines[0].get_ydata()[-1] == pytest.approx(information_found)
