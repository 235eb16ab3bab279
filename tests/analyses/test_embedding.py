import numpy as np
import pytest

import decodekit as dk


def embedded(X, y, **spec):
    results = dk.run({"analysis": "embedding"} | spec, data=dk.Trials(X, y, bin=0.01), jobs=1)
    return results.summary.iloc[0], results.tables["embedding"]


def test_classes_form_clusters_on_a_map_that_ignores_the_labels():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    X = 1e-6 * (rng.normal(size=(60, 20, 10)) + rng.normal(size=(3, 20, 1))[y])
    summary, table = embedded(X, y)
    assert summary["mean"] == 1
    assert summary["chance"] == pytest.approx(19 / 59, abs=0.01)
    assert embedded(X, y, dataset={"ordered": False})[0]["chance"] == pytest.approx(19 / 59)
    assert table["label"].tolist() == y.tolist()
    summary, relabelled = embedded(X, rng.permutation(y))
    assert summary["mean"] < 0.55
    assert relabelled[["trial", "x", "y"]].equals(table[["trial", "x", "y"]])


def test_a_selector_that_uses_labels_makes_no_clusters_from_noise():
    X, y = np.random.default_rng(0).normal(size=(80, 2000, 1)), np.arange(80) % 2
    summary, table = embedded(X, y, selector={"type": "anova", "k": 20})
    assert len(table) == 40
    assert summary["mean"] < 0.72


def test_identical_trials_in_label_order_agree_only_by_chance():
    summary, table = embedded(np.ones((90, 1, 1)), np.arange(90) // 30)
    assert np.isfinite(table[["x", "y"]]).all(axis=None)
    assert summary["mean"] < 0.5
