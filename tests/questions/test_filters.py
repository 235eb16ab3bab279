"""`not`, `define`, and picking trials."""

import numpy as np
import pandas as pd
import pytest
from support import gaussian

import decodekit as dk
from decodekit.tools import matching

TABLE = pd.DataFrame({"outcome": ["hit", "miss", "early", None], "rt": [0.1, 0.3, np.nan, 0.5]})
CHOICE = {
    "left": [{"side": "l", "outcome": "hit"}, {"side": "r", "outcome": "miss"}],
    "right": [{"side": "r", "outcome": "hit"}, {"side": "l", "outcome": "miss"}],
}


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ({"outcome": {"not": "early"}}, [0, 1, 3]),
        ({"outcome": {"not": ["early", None]}}, [0, 1]),
        ({"rt": {"not": {"max": 0.3}}}, [3]),  # a blank time is not slow
        ({"rt": {"not": {"min": 9}}}, [0, 1, 3]),
        ({"id": {"not": None}}, [0, 1, 2, 3]),
    ],
)
def test_not(filters, kept):
    assert np.flatnonzero(matching(TABLE, filters, "trials")).tolist() == kept


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [({"not": "erly"}, "no row has outcome: erly"), ({"not": "hit", "min": 1}, "`not` alone")],
)
def test_a_mistyped_not_never_keeps_everything(wanted, cause):
    with pytest.raises(dk.DecodekitError, match=cause):
        matching(TABLE, {"outcome": wanted}, "trials")


def session(seed=0):
    rng = np.random.default_rng(seed)
    table = {
        "side": rng.choice(["l", "r"], 90),
        "outcome": rng.choice(["hit", "miss", "early"], 90),
    }
    return gaussian(table=table | {"rt": rng.random(90).round(2)}, seed=seed)


def loaded(trials, **keys):
    return dk.validate({"dataset": keys, "decoder": "lda"}, data=trials).studies[0].trials


def test_define_makes_a_label_and_later_columns_may_use_it():
    given = session()
    define = {"choice": CHOICE, "fast_left": {"yes": {"choice": "left", "rt": {"max": 0.5}}}}
    trials = loaded(given, define=define, label="choice")
    table = given.table[given.table["outcome"] != "early"]
    is_left = (table["side"] == "l") == (table["outcome"] == "hit")
    assert trials.labels.tolist() == np.where(is_left, "left", "right").tolist()
    assert trials.table["fast_left"].notna().equals(is_left & (table["rt"] <= 0.5))
    assert set(trials.excluded["reason"]) == {"the label is blank"}
    assert "choice" not in given.table


def test_a_trial_with_two_values_and_a_taken_name_are_refused():
    given = session()
    edge = given.table["rt"][0]
    both = {"fast": {"rt": {"max": edge}}, "slow": {"rt": {"min": edge}}}
    with pytest.raises(dk.DecodekitError, match="speed is both fast and slow in trials 0"):
        loaded(given, define={"speed": both})
    with pytest.raises(dk.DecodekitError, match="column 'side' already"):
        loaded(given, define={"side": CHOICE})


def test_a_model_with_defined_columns_predicts_a_file_that_lacks_the_labels(tmp_path):
    given = session()
    columns = {name: values.to_numpy(type(values[0])) for name, values in given.table.items()}
    np.savez(tmp_path / "old.npz", X=given.data, **columns)
    np.savez(tmp_path / "new.npz", X=given.data, rt=columns["rt"])
    dataset = {"path": tmp_path / "old.npz", "data": "X", "axes": ["trial", "channel", "time"]}
    dataset |= {"columns": {"trial": {name: name for name in columns}}, "label": "choice"}
    dataset["dt"] = 0.1
    dataset["define"] = {"choice": CHOICE, "speed": {"fast": {"rt": {"max": 0.8}}}}
    dk.fit({"dataset": dataset | {"trials": {"speed": "fast"}}, "decoder": "lda"}).save(
        tmp_path / "m"
    )
    table, _ = dk.load_model(tmp_path / "m").predict_file(tmp_path / "new.npz")
    assert table["trial"].tolist() == np.flatnonzero(columns["rt"] <= 0.8).tolist()


def test_picked_trials_keep_their_columns_and_list_the_others():
    trials = gaussian(table={"x": np.arange(90)}, onsets=np.arange(90.0))
    mask = trials.table["x"] % 3 > 0
    some = trials[mask]
    assert some.table["x"].tolist() == some.onsets.tolist() == np.flatnonzero(mask).tolist()
    np.testing.assert_array_equal(some.data, trials.data[mask])
    np.testing.assert_array_equal(some.labels, trials.labels[mask])
    assert some.excluded["id"].tolist() == list(range(0, 90, 3))
    assert not dk.run({"decoder": "lda"}, data=some).notes
    assert (len(trials[:10]), len(trials[3]), np.asarray(trials).shape) == (10, 1, (90, 6, 4))
    assert gaussian()[::-1].ordered is False
    for which in (mask[:5], np.zeros(90, bool), (0, 1)):
        with pytest.raises(dk.DecodekitError, match="pick"):
            trials[which]
