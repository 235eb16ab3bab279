import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import accuracy, cli, gaussian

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


def test_plain_scikit_learn_estimators_run_and_save(install):
    install(
        "plain",
        """
        @dk.hookimpl
        def decodekit_decoders():
            return {"bayes": "sklearn.naive_bayes:GaussianNB"}

        @dk.hookimpl
        def decodekit_denoisers():
            return {"svd": "sklearn.decomposition:PCA"}
        """,
    )
    check_plugin("decoder", "bayes", var_smoothing=1e-3)
    check_plugin("denoiser", "svd", n_components=5)
    trials = gaussian(signal=1)
    spec = {"denoiser": {"type": "svd", "n_components": 8}, "decoder": "bayes"}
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
