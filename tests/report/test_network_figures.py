import numpy as np
import pytest

import decodekit as dk
from decodekit.plugins.analyses._figures import electrodes, embedding
from decodekit.report.figures import histories


def run(channels=None, **spec):
    y = np.arange(36) % 3
    X = np.random.default_rng(0).normal(size=(36, 8, 3))
    X[:, 5] += 5 * y[:, None]
    trials = dk.Trials(X, y, bin=0.01, channels=channels)
    return dk.run(spec | {"cv": {"folds": 3}}, data=trials, jobs=1)


def test_a_channel_kept_in_every_fold_is_drawn_at_its_field_with_a_share_of_one():
    results = run(
        {"rf_x": np.arange(8.0), "rf_y": -np.arange(8.0)},
        selector=[{"type": "anova", "k": 2}, {"type": "random", "k": 2}],
        decoder=["lda", "ridge"],
    )
    (plot,) = electrodes.draw(results)
    axes, _colour_bar = plot.figure.axes
    (dots,) = axes.collections
    shares = dict(zip(map(tuple, dots.get_offsets().tolist()), dots.get_array(), strict=True))
    assert shares[5, -5] == 1
    assert sum(shares.values()) == pytest.approx(2)


def test_without_fields_stability_is_drawn_by_channel():
    (plot,) = electrodes.draw(run(selector={"type": "anova", "k": 1}, decoder="lda"))
    assert [text.get_text() for text in plot.figure.axes[0].get_xticklabels()] == ["5"]


def test_each_fold_has_its_own_loss_curves():
    results = run(decoder={"type": "mlp", "epochs": 4})
    (plot,) = histories.draw(results)
    training, validation = (lines.get_segments() for lines in plot.figure.axes[0].collections)
    assert np.shape(training) == np.shape(validation) == (3, 4, 2)
    recorded = results.tables["history"].query("fold == 1 and series == 'loss'")
    np.testing.assert_array_equal(training[1], recorded[["epoch", "value"]])


def test_the_map_draws_every_trial_by_class():
    (plot,) = embedding.draw(run(analysis="embedding"))
    assert [len(line.get_xdata()) for line in plot.figure.axes[0].lines] == [12, 12, 12]
