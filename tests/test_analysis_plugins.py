"""A third party's analyses: their figures, their tables, and their failures."""

import sys

import numpy as np
import pandas as pd
import pytest
from support import assert_same, gaussian

import decodekit as dk
from decodekit.errors import FigureWarning

LAB = """
    import pandas as pd
    from matplotlib.figure import Figure

    ONE = {"metric": ["size"], "mean": [1.0]}
    TABLES = {
        "plain": lambda: pd.DataFrame({"mine": [1.0, 2.0]}),
        "unusual": lambda: pd.DataFrame(
            {
                "ok": pd.array([True, None], dtype="boolean"),
                "count": pd.array([None, 2], dtype="Int64"),
                "kind": pd.Categorical(["=a", "b"]),
                "day": pd.to_datetime(["2020-01-01", None]),
                "pair": [(1, 2), (3,)],
                0: ["x", "y"],
            }
        ),
        "objects": lambda: pd.DataFrame({"thing": [object()]}),
        "array": lambda: np.ones(3),
    }
    seen = []

    @dk.plugin
    class Table(dk.Analysis):
        table: str = "mine"
        holds: str = "plain"

        def run(self, study, pipeline):
            return dk.Findings(pd.DataFrame(ONE), tables={self.table: TABLES[self.holds]()})

    class Drawn(Table):
        @classmethod
        def figures(cls, results):
            seen.append(results)
            yield dk.Plot("../My figure", "<b>mine</b>", Figure())

    class Undrawable(Table):
        @classmethod
        def figures(cls, results):
            raise KeyError("lost")

    class Power(dk.Analysis):
        def run(self, study, pipeline):
            times = study.time_columns([(i, i + 1) for i in range(study.whole[1])])
            power = (study.held_out(pipeline).after ** 2).mean(axis=(0, 1))
            return dk.Findings(pd.DataFrame(times | {"metric": "power", "mean": power}))

    class Lags(dk.Analysis):
        axes = {"lag": "Lag (bins)"}

        def run(self, study, pipeline):
            lines = {"lag": [1, 2, 4] * 2, "n_pairs": [9, 8, 7] * 2, "band": list("aaabbb")}
            return dk.Findings(pd.DataFrame(lines | {"metric": "r", "mean": np.arange(6.0)}))

    class Grid(dk.Analysis):
        def run(self, study, pipeline):
            a, b = np.indices((3, 2)).reshape(2, -1)
            return dk.Findings(pd.DataFrame({"a": a, "b": b, "metric": "r", "mean": a - b}))

    class ByDay(dk.Decoding):
        finds_onset = True

        def problems(self, study):
            return [study.problem(within={"day": day}).named(day=day) for day in (0, 1)]

        def windows(self, study):
            return [(0, 2), (2, 4)]

    class Weighing(dk.Denoiser):
        def transform(self, X):
            return X

        def tables(self):
            return {"weights": {"mine": [1.0]}}

    @dk.hookimpl
    def decodekit_analyses():
        return {c.__name__.lower(): c for c in (Table, Drawn, Undrawable, Power, Lags, Grid, ByDay)}

    @dk.hookimpl
    def decodekit_denoisers():
        return {"weighing": Weighing}
"""


@pytest.fixture(autouse=True)
def lab(install):
    install("lab", LAB)


def test_an_analysis_draws_its_own_lines(tmp_path):
    spec = {"decoder": "lda", "analysis": ["drawn", "sliding", {"type": "table", "table": "other"}]}
    dk.run(spec, tmp_path / "out", data=gaussian())
    (given,) = sys.modules["lab"].seen
    assert given.summary["analysis"].tolist() == ["drawn"]
    assert (list(given.tables), "t_stop" in given.summary) == (["mine"], False)
    assert (tmp_path / "out/figures/my-figure.svg").exists()
    assert "&lt;b&gt;mine" in (tmp_path / "out/report.html").read_text()
    assert dk.read_results(tmp_path / "out").plot("my-figure")


def test_generic_figures_follow_from_the_axes():
    trials = gaussian()
    results = dk.run({"analysis": ["power", "lags", "grid"]}, data=trials)
    course, curve, matrix = (results.plot(name)[0].axes[0] for name in ("power", "lags", "grid"))
    np.testing.assert_allclose(course.lines[0].get_xdata(), [0.1, 0.2, 0.3, 0.4])
    np.testing.assert_allclose(course.lines[0].get_ydata(), (trials.data**2).mean(axis=(0, 1)))
    assert curve.get_xlabel() == "Lag (bins)"
    assert [list(line.get_ydata()) for line in curve.lines] == [[0, 1, 2], [3, 4, 5]]
    assert matrix.collections[0].get_array().tolist() == [[0, -1], [1, 0], [2, 1]]


def test_a_swept_number_gets_a_curve():
    decoder = {"type": "ridge", "alpha": {"each": [100, 1, 10]}}
    results = dk.run({"decoder": decoder, "metrics": ["auc"]}, data=gaussian(signal=0.2))
    (axes,) = results.plot("by-decoder.alpha")[0].axes
    expected = results.summary.query("metric == 'auc'").sort_values("decoder.alpha")["mean"]
    assert (axes.get_xscale(), list(axes.lines[0].get_ydata())) == ("log", expected.tolist())


def test_an_analysis_may_pose_several_problems():
    trials = gaussian(120, table={"day": np.arange(120) % 2})
    spec = {"decoder": "lda", "analysis": {"type": "byday", "permutations": 9}}
    results = dk.run(spec, data=trials)
    sliding = {"type": "sliding", "width": 0.2, "stride": 0.2, "permutations": 9}
    alone = dk.run(spec | {"dataset": {"trials": {"day": 1}}, "analysis": sliding}, data=trials)
    columns = ["t_stop", "mean", "sd", "p"]
    np.testing.assert_allclose(results.summary.query("day == 1")[columns], alone.summary[columns])
    assert repr(results).count("peak") == 2
    assert len(results.plot("byday")[0].legends[0].texts) == 2


def test_a_figure_that_fails_costs_no_other(tmp_path):
    with pytest.warns(FigureWarning, match="undrawable"):
        dk.run({"decoder": "lda", "analysis": ["undrawable", "score"]}, tmp_path, data=gaussian())
    assert "Figures of undrawable are missing" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "figures/confusion-score.png").exists()


def test_results_open_and_draw_without_their_plugin(tmp_path, monkeypatch):
    dk.run({"analysis": "power"}, tmp_path / "out", data=gaussian(), report=False)
    monkeypatch.setattr(sys, "path", [place for place in sys.path if "site-lab" not in place])
    with pytest.warns(FigureWarning, match="unknown analysis"):
        assert dk.read_results(tmp_path / "out").plot("power")


@pytest.mark.parametrize("name", ["latency", "Latency", "comparisons", "group", "responses"])
def test_a_table_with_a_name_of_cores_mixes_with_nothing(name, tmp_path):
    spec = {"decoder": ["lda", "ridge"], "analysis": ["sliding"]}
    usual = dk.run(spec, data=gaussian())
    spec["analysis"].insert(0, {"type": "table", "table": name})
    tables = dk.run(spec, tmp_path, data=gaussian()).tables
    assert tables.pop(f"table_{name}")["mine"].tolist() == [1, 2]
    assert tables.keys() == usual.tables.keys()
    for key, table in tables.items():
        pd.testing.assert_frame_equal(table, usual.tables[key])


def test_a_table_keeps_such_a_name_where_core_does_not_use_it(tmp_path):
    spec = {"decoder": "lda", "analysis": [{"type": "table", "table": "latency"}, "cumulative"]}
    assert "mine" in dk.run(spec, tmp_path, data=gaussian()).tables["latency"]


def test_a_stages_table_does_not_mix_with_cores():
    tables = dk.run({"denoiser": "weighing", "decoder": "lda"}, data=gaussian()).tables
    assert "mine" in tables["stage_weights"]
    assert "mine" not in tables["weights"]


def test_pandas_own_types_are_saved_and_resumed(tmp_path):
    spec = {"analysis": {"type": "table", "holds": "unusual"}}
    first, again = (dk.run(spec, tmp_path, data=gaussian(), report=False) for _ in range(2))
    assert again.record["timings"]["jobs_run"] == 0
    assert_same(first, again)
    pd.testing.assert_frame_equal(dk.read_results(tmp_path).tables["mine"], first.tables["mine"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"holds": "objects"}, "cannot be saved"),
        ({"holds": "array"}, "not a DataFrame"),
        ({"table": "../escape"}, "cannot be the name of a file"),
    ],
)
def test_an_unsavable_table_costs_only_its_row(keys, message, tmp_path):
    spec = {"decoder": "lda", "analysis": [{"type": "table"} | keys, "score"]}
    with pytest.raises(dk.JobsFailed, match=message):
        dk.run(spec, tmp_path / "out", data=gaussian(), report=False)
    assert set(dk.read_results(tmp_path / "out").summary["analysis"]) == {"score"}
