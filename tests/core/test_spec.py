import json

import jsonschema
import numpy as np
import pytest
from support import gaussian

import decodekit as dk
from decodekit.core.registry.document import Document

MANY = {"each": list(range(1, 201))}
SIMULATED = "dataset: {type: sim_center_out, repeats: 10, n_channels: 8}\n"


def read(tmp_path, text, *overrides, encoding="utf-8"):
    (path := tmp_path / "spec.yaml").write_text(text, encoding=encoding)
    return Document.read(path, overrides).content


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("decodr: lda", ["line 2", "'decodr'", "Did you mean 'decoder'"]),
        ("decoder:\n  - lda\n  - ridg", ["line 4", "Did you mean 'ridge'"]),
        ("decoder:\n  type: ridge\n  alhpa: 2", ["line 4", "Did you mean 'alpha'"]),
        ("decoder:\n  type: ridge\n  alpha: -2", ["line 4", "-2", "greater than 0"]),
        ("decoder: {type: ridge, alpha: .nan}", ["line 2", "finite"]),
        ("decoder: lda\nselector: {type: anova, k: true}", ["line 3", "expected a number"]),
        ("decoder: lda\ndecoder: ridge", ["line 3", "duplicate key"]),
        ("decoder: [lda, {type: lda, shrinkage: 0.1}]", ["line 2", "two rows are labelled 'lda'"]),
        ("decoder: lda\ncv:\n  fold: 3", ["line 4", "Did you mean 'folds'"]),
        ("decoder: lda\ncv:\n\tfolds: 3", ["line 4", "tab"]),
        ("decoder: lda\nanalysis:\n  type: sliding\n  width: 75 ms", ["line 5", "not a multiple"]),
        ("decoder: lda\nanalysis: {type: sliding, width: 150}", ["line 3", "does not fit"]),
        ("decoder: lda\nanalysis: {type: sliding, width: {tune: [1]}}", ["use `each`"]),
        ("decoder: {type: ridge, alpha: {each: []}}", ["with a list"]),
        ("denoiser: zscore\ndecoder:\n  - lda\n  - pid", ["line 5", "needs spike counts"]),
        ("denoiser: zscore", ["needs a decoder"]),
        ("decoder: !!python/object/apply:os.getcwd ''", ["not allowed"]),
        ("decoder: &loop [*loop]", ["contains itself"]),
        (
            f"decoder: {{type: ridge, alpha: {MANY}}}\nseed: {MANY}",
            ["the limit is"],
        ),
    ],
)
def test_a_mistake_exits_2_with_its_place_and_cause(main, tmp_path, text, expected):
    (tmp_path / "spec.yaml").write_text(SIMULATED + text)
    status, _, error = main("run", "spec.yaml")
    assert status == 2
    assert [part for part in ["spec.yaml", *expected] if part not in error] == []
    assert "Traceback" not in error
    assert not (tmp_path / "results").exists()


def test_yaml_values_stay_what_the_user_typed(tmp_path):
    content = read(tmp_path, "a: [on, no, Y, N, 010, 000128, 1_2, 2024-01-05]\nb: 1e-3\nc: 1.10")
    assert content["a"] == ["on", "no", "Y", "N", "010", "000128", "1_2", "2024-01-05"]
    assert (content["b"], content["c"], str(content["c"])) == (0.001, 1.1, "1.10")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_specs_saved_on_windows(tmp_path, encoding):
    assert read(tmp_path, "a: é\r\nb: 1\r\n", encoding=encoding) == {"a": "é", "b": 1}


def test_anchors_and_overrides(tmp_path):
    text = "decoder: lda\nanalysis:\n  - &a {type: sliding, width: 1}\n  - {<<: *a, name: b}"
    content = read(tmp_path, text, "decoder.shrinkage=0.5", "analysis.1.width=20 ms", "cv.folds=3")
    assert content == {
        "decoder": {"type": "lda", "shrinkage": 0.5},
        "analysis": [
            {"type": "sliding", "width": 1},
            {"type": "sliding", "width": "20 ms", "name": "b"},
        ],
        "cv": {"folds": 3},
    }


def test_lists_and_each_are_crossed_and_named():
    trials = gaussian(channels=6)
    trials.channels["area"] = ["V1"] * 3 + ["V4"] * 3
    spec = {
        "dataset": {"channels": {"area": {"each": ["V1", ["V1", "V4"]]}}},
        "selector": ["none", {"type": "anova", "k": {"each": [2, 5]}}],
        "decoder": ["lda", {"type": "ridge", "name": "mine"}],
    }
    results = dk.run(spec, data=trials)
    assert results.summary.columns.tolist()[:13] == [
        *("analysis", "dataset", "selector", "denoiser", "decoder", "t_start", "t_stop"),
        *("dataset.channels.area", "selector.k", "metric", "mean", "sd", "chance"),
    ]
    assert len(results.summary) == 2 * (2 * 3 * 2 - 2)
    assert set(results.summary["dataset.channels.area"]) == {"V1", "V1+V4"}
    assert set(results.summary["decoder"]) == {"lda", "mine"}
    assert (
        results.skipped["reason"].tolist() == ["anova: k is 5, but there are only 3 channels"] * 2
    )


def test_the_schema_accepts_a_spec_and_rejects_a_misspelling(main):
    schema = json.loads(main("schema")[1])
    spec = {
        "dataset": {"path": "a.nwb", "label": "type", "window": [0, "500 ms"]},
        "selector": ["none", {"type": "se", "k": {"each": [16, 32]}}],
        "preprocess": ["sqrt"],
        "decoder": ["lda", {"type": "svm", "C": {"tune": [0.1, 1]}, "name": "tuned"}],
        "cv": {"folds": "loo"},
    }
    jsonschema.validate(spec, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(spec | {"decoder": {"type": "svm", "c": 1}}, schema)


def test_a_glob_works_in_a_folder_with_brackets(tmp_path):
    (folder := tmp_path / "run [1]").mkdir()
    np.savez(folder / "a.npz", X=np.ones((4, 2)))
    assert len(dk.load(folder / "*.npz", data="X", axes=["trial", "channel"])) == 4


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (r"C:\Users\me\a.npz", "written for Windows"),
        (r'"C:\Users\me\a.npz"', "single quotes"),
        ("$HOME/a.npz", "not expanded"),
        ("*.npz", "starts with \\* in quotes"),
    ],
)
def test_a_path_as_people_type_it_gets_its_cause(tmp_path, path, cause):
    (tmp_path / "a.yaml").write_text(f"dataset:\n  path: {path}\n")
    with pytest.raises(dk.DecodekitError, match=cause):
        dk.validate(tmp_path / "a.yaml")
