import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from support import PLAIN_ESTIMATORS, accuracy, cli, gaussian

import decodekit as dk
from decodekit.testing import check_plugin

EXAMPLE = Path(__file__).parents[1] / "examples/plugin"


def test_the_example_package_installs_conforms_and_runs(tmp_path, monkeypatch):
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
    ]
    subprocess.run([*pip, "--target", tmp_path / "site", EXAMPLE], check=True)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = cli("run", EXAMPLE / "compare.yaml", "--no-report", cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    assert accuracy(dk.read_results(tmp_path / "results/compare"), decoder="centroid").min() > 0.3
    monkeypatch.syspath_prepend(tmp_path / "site")
    check_plugin("decoder", "centroid")
    check_plugin("metric", "worst_errors")
    check_plugin("analysis", "separation")
    assert len(dk.read_results(tmp_path / "results/compare").plot("separation")) == 2
    lines = {
        "trial": [7, 3, 3, 7],
        "cue": list("LRRL"),
        "unit": list("aabb"),
        "0": range(4),
        "1": 9,
    }
    pd.DataFrame(lines).to_csv(tmp_path / "day.counts", index=False)
    trials = dk.load(tmp_path / "day.counts", label="cue")
    assert (trials.labels.tolist(), trials.data[:, :, 0].tolist()) == (["R", "L"], [[1, 2], [0, 3]])
    assert dk.inspect(tmp_path / "day.counts").type == "counts"


def test_plain_scikit_learn_estimators_run_and_save(install):
    install("plain", PLAIN_ESTIMATORS)
    check_plugin("decoder", "plain:bayes", var_smoothing=1e-3)
    check_plugin("denoiser", "svd", n_components=5)
    trials = gaussian(signal=1)
    spec = {"denoiser": {"type": "svd", "n_components": 8}, "decoder": "plain:bayes"}
    assert accuracy(dk.run(spec, data=dk.Trials(trials.data, trials.labels * 22.5))) > 0.9


def test_a_dataset_gets_the_common_keys_and_an_analysis_its_rows(install):
    install(
        "lab",
        """
        import pandas as pd
        from dataclasses import dataclass

        @dataclass
        class Ramp(dk.Dataset):
            height: float = 1.0

            def load(self, request):
                data = self.height * np.ones((20, 2, 1)) * np.arange(4)
                return dk.Trials(data, table={"side": ["L", "R"] * 10}, bin=0.1)

        class Total(dk.Analysis):
            def run(self, study, pipeline):
                total = study.held_out(pipeline).after[0, 0].sum()
                return dk.Findings(pd.DataFrame({"metric": ["total"], "mean": [total]}))

        @dk.hookimpl
        def decodekit_datasets():
            return {"ramp": Ramp}

        @dk.hookimpl
        def decodekit_analyses():
            return {"total": Total}
        """,
    )
    dataset = {"type": "ramp", "height": 5, "label": "side", "window": [0.2, 0.4], "bin": 0.2}
    results = dk.run({"dataset": dataset, "denoiser": ["none", "sqrt"], "analysis": "total"})
    assert results.summary["mean"].tolist() == [25, 5]
    assert "total" in repr(results)
    check_plugin("analysis", "total")


def test_broken_and_clashing_plugins_fail_only_the_specs_that_use_them(install, main):
    install("crashing", "raise RuntimeError('no licence server')")
    install(
        "rival",
        """
        @dk.hookimpl
        def decodekit_decoders():
            return {"lda": "sklearn.naive_bayes:GaussianNB", "lost": "nowhere:Thing"}
        """,
    )
    status, listed, _ = main("plugins")
    assert (status, listed.count("BROKEN")) == (0, 2)
    assert (
        accuracy(
            dk.run({"decoder": ["ridge", "decodekit:lda", "rival:lda"]}, data=gaussian())
        ).min()
        > 0.5
    )
    for name, message in [
        ("lda", "decodekit:lda, rival:lda|rival:lda, decodekit:lda"),
        ("lost", "is broken"),
        ("x", "licence"),
    ]:
        with pytest.raises(dk.DecodekitError, match=message):
            dk.decoder(name)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return X - X.mean(axis=0)", "depends on the other trials"),
        ("return X + np.random.default_rng().random()", "another output"),
        ("return X + self.y_[0]", "uses_labels"),
    ],
)
def test_the_kit_catches_faults(install, body, message):
    install(
        "faulty",
        f"""
        class Faulty(dk.Denoiser):
            uses_labels = False

            def fit(self, X, y):
                self.y_ = np.flatnonzero(y == min(y)).sum(keepdims=True)

            def transform(self, X):
                {body}

        @dk.hookimpl
        def decodekit_denoisers():
            return {{"faulty": Faulty}}
        """,
    )
    with pytest.raises(AssertionError, match=message):
        check_plugin("denoiser", "faulty")


def test_unusual_constructors_validate_resume_and_save(install, main, tmp_path):
    install(
        "unusual",
        """
        def middle(X):
            return np.median(X, axis=0)

        class Clip(dk.Denoiser):
            def __init__(self, names: "Lost[str]" = (), most: "float" = np.inf, centre=middle):
                self.names, self.most, self.centre = names, most, centre

            def transform(self, X):
                return X.clip(max=self.most)

        @dk.hookimpl
        def decodekit_denoisers():
            return {"clip": Clip, "best": "sklearn.feature_selection:SelectKBest"}
        """,
    )
    check_plugin("denoiser", "clip")
    check_plugin("denoiser", "best")
    assert main("schema")[0] == 0
    record = dk.run({"denoiser": "clip", "decoder": "lda"}, data=gaussian()).record
    assert record["spec"]["denoiser"][0]["centre"] == "unusual.middle"
    with pytest.raises(dk.DecodekitError, match="valid number"):
        dk.denoiser("clip", most="a lot")
    with pytest.raises(dk.DecodekitError, match="'k' parameter"):
        dk.validate({"denoiser": {"type": "best", "k": -1}, "decoder": "lda"}, data=gaussian())


def test_a_plain_classifier_keeps_its_probabilities_and_fit_arguments(install, tmp_path):
    install("plain", PLAIN_ESTIMATORS)
    trials = gaussian()
    flat, weights = trials.data.reshape(90, -1), np.arange(90.0)
    dk.fit({"decoder": "plain:bayes"}, data=trials).save(tmp_path / "model")
    expected = GaussianNB().fit(flat, trials.labels).predict_proba(flat)
    np.testing.assert_allclose(dk.load_model(tmp_path / "model").predict_proba(trials), expected)
    ours, theirs = (
        one.fit(flat, trials.labels, sample_weight=weights)
        for one in (dk.decoder("plain:bayes"), GaussianNB())
    )
    np.testing.assert_allclose(ours.predict_proba(flat), theirs.predict_proba(flat))
    assert not hasattr(dk.decoder("svc"), "predict_proba")


def test_a_plain_transformers_output_is_not_taken_for_the_channels(install):
    install("plain", PLAIN_ESTIMATORS)
    y, X = np.arange(200) % 2, np.random.default_rng(0).normal(size=(200, 8, 2))
    X[:, 5] += 4 * y[:, None]
    spec = {"denoiser": ["svd", "scaler", "binned"], "decoder": "lda"}
    tables = dk.run(spec, data=dk.Trials(X, y, bin=0.1)).tables
    assert set(tables["weights"]["denoiser"]) == {"scaler"}
    for name in ("weight", "pattern"):
        table = tables[f"{name}s"]
        assert set(table["channel"][table.groupby("denoiser")[name].idxmax()]) == {5}
    assert dk.denoiser("svd").fit_transform(X).shape == (200, 16, 1)
    assert dk.denoiser("scaler").fit_transform(X).shape == X.shape


def test_a_denoisers_own_fit_transform_makes_the_training_trials(install):
    install(
        "crossing",
        """
        bins = []

        class Flipped(dk.Denoiser):
            stateless = True

            def fit(self, X, y, info):
                bins.append(info.bin)

            def transform(self, X):
                return X

            def fit_transform(self, X, y=None):
                return -self.fit(X, y).transform(X)

        @dk.hookimpl
        def decodekit_denoisers():
            return {"flipped": Flipped}
        """,
    )
    trials = gaussian(classes=2, signal=3)
    trials.data -= trials.data.mean(axis=0)
    spec = {"denoiser": "flipped", "decoder": ["lda", "ridge"], "cv": {"folds": 3}}
    assert accuracy(dk.run(spec, data=trials, jobs=1)).tolist() == [0, 0]
    assert sys.modules["crossing"].bins == [0.1] * 3  # once for both decoders
    assert (dk.fit(spec | {"decoder": "lda"}, data=trials).predict(trials) != trials.labels).all()


def test_a_dataset_claims_its_own_files_and_no_others(install, tmp_path):
    install(
        "rig",
        """
        from pathlib import Path

        @dk.plugin
        class Rig(dk.Dataset):
            path: Path

            @classmethod
            def recognises(cls, path):
                return path.is_dir() or path.suffix == ".xyz" or "rig" in np.load(path).files

            def load(self, request):
                return dk.Trials(np.ones((6, 2)), [0, 1] * 3)

        @dk.hookimpl
        def decodekit_datasets():
            return {"rig": Rig}
        """,
    )
    (tmp_path / "a.xyz").touch()
    np.savez(tmp_path / "own.npz", rig=np.ones((4, 3)))
    np.save(tmp_path / "other.npy", np.ones((4, 3)))  # on which `recognises` crashes
    for path in (tmp_path / "a.xyz", tmp_path / "own.npz", tmp_path):
        assert (dk.inspect(path).type, len(dk.load(path))) == ("rig", 6)
    assert len(dk.load(tmp_path / "own.npz", data="rig", axes=["trial", "channel"])) == 4
    assert dk.inspect(tmp_path / "other.npy").type == "arrays"


def test_a_namesake_of_a_default_changes_no_result(install):
    usual = dk.run({"decoder": "lda"}, data=gaussian()).summary
    install(
        "rival",
        """
        DEFAULTS = {"metric": ["auc"]}

        @dk.hookimpl
        def decodekit_metrics():
            return {"accuracy": "nowhere:Thing"}
        """,
    )
    pd.testing.assert_frame_equal(dk.run({"decoder": "lda"}, data=gaussian()).summary, usual)
