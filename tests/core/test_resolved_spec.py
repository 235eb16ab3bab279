"""The spec in `run.json` gives the same results again, from anywhere."""

import json

import numpy as np
import pandas as pd
import pytest
from support import assert_same, gaussian

import decodekit as dk

FILE = """
dataset:
  path: {path}
  data: X
  axes: [trial, channel, time]
  dt: 100 ms
  columns: {{trial: {{y: y, block: block, day: day}}}}
  label: y
"""
SPECS = {
    "groups": "decoder: lda\ncv: {group_by: block}",
    "given folds": "decoder: lda\ncv: {group_by: block, folds: 3}",
    "none": "selector: [none, {type: anova, k: {each: [2, 3]}}]\n"
    "denoiser: [none, {type: pca, name: few, n_components: 2}]\ndecoder: lda",
    "chains": "preprocess: {each: [[], [zscore, pool]]}\ndecoder: {each: [lda, ridge]}",
    "chain": "preprocess: [zscore, {type: smooth, sd: 100 ms}]\ndecoder: [{type: lda}]",
    "settings": "seed: {each: [1, 2]}\ncv: {folds: {each: [2, 3]}}\ndecoder: lda\nmetrics: auc",
    "whole cvs": "cv: {each: [{folds: 2}, {folds: 3}]}\ndecoder: {type: {each: [lda, svm]}}",
    "tuned": "decoder: {type: ridge, alpha: {tune: [1, 1e3]}}\ncv: {folds: 2}",
    "no decoder": "decoder: lda\nanalysis: correlations",
    "filters": "  trials: {day: [1.10, 2]}\n  window: {each: [[0, 0.2], [0, 0.4]]}\ndecoder: lda\n"
    "analysis: {type: transfer, train: {day: 1.10}, test: {day: 2}}",
}


@pytest.mark.parametrize("path", ["a.npz", "'*.npz'"])
@pytest.mark.parametrize("keys", SPECS.values(), ids=SPECS)
def test_it_runs_again(keys, path, tmp_path, monkeypatch):
    (folder := tmp_path / "run [1]").mkdir()
    for seed, name in enumerate("ab"):
        trials, day = gaussian(seed=seed), np.array(["1.1", "1.10", "2"]).repeat(30)
        np.savez(folder / name, X=trials.data, y=trials.labels, block=np.arange(90) % 5, day=day)
    (folder / "spec.yaml").write_text(FILE.format(path=path) + keys)
    monkeypatch.chdir(folder)
    first = dk.run("spec.yaml", "out", report=False)
    monkeypatch.chdir(tmp_path)
    spec = json.loads((folder / "out/run.json").read_text())["spec"]
    again = dk.run(spec)
    assert_same(first, again)
    assert again.record["spec"] == spec


def test_defaults_are_written_out_and_those_that_json_lacks_come_back(install):
    install(
        "unusual",
        """
        from dataclasses import field

        @dk.plugin
        class Clip(dk.Denoiser):
            most: float = np.inf
            least: int = None
            centre: object = np.median
            names: list = field(default_factory=list)

            def transform(self, X):
                return (X - self.centre(X, axis=1, keepdims=True)).clip(self.least, self.most)

        @dk.hookimpl
        def decodekit_denoisers():
            return {"clip": Clip}
        """,
    )
    first = dk.run({"denoiser": "clip", "decoder": "svm"}, data=gaussian())
    spec = first.record["spec"]
    assert (spec["decoder"][0]["C"], spec["cv"]["folds"]) == (1, 10)
    assert spec["analysis"][0]["type"] == "score"
    pd.testing.assert_frame_equal(dk.run(spec, data=gaussian()).summary, first.summary)


def test_a_simulators_spec_runs_again():
    first = dk.run({"seed": 3, "dataset": ["sim_gaussian"], "decoder": "lda", "cv": {"folds": 2}})
    assert_same(first, dk.run(first.record["spec"]))


@pytest.mark.parametrize(
    "more", [{"data": gaussian()}, {"overrides": ["seed=1"]}, {"device": "cuda"}]
)
def test_a_plan_takes_no_other_data_or_keys(more):
    with pytest.raises(dk.DecodekitError, match="a plan has its"):
        dk.run(dk.validate({"decoder": "lda"}, data=gaussian()), **more)


def test_a_name_that_reads_as_an_exponent_stays_a_name(tmp_path):
    trials, day = gaussian(), np.array(["1e3", "2e3"]).repeat(45)
    np.savez(path := tmp_path / "a.npz", X=trials.data, y=trials.labels, block=day, day=day)
    spec = tmp_path / "spec.yaml"
    spec.write_text(FILE.format(path="a.npz") + "  trials: {day: 1e3}\ndecoder: lda")
    first = dk.run(spec)
    assert_same(first, dk.run(first.record["spec"]))
    assert len(dk.fit(spec).predict_file(path)[0]) == 45
