"""Subjects, named groups, comparisons of any `each`, and many files."""

import numpy as np
import pytest
from scipy import stats
from support import assert_same, gaussian, line, planted

import decodekit as dk
from decodekit.report.overview import headline

SPEC = {"decoder": "lda", "cv": {"folds": 3}}
KEYS = {"data": "X", "axes": ["trial", "channel", "time"], "dt": 0.1, "label": "y"}


def sessions(subjects, signal=0.3, first_seed=0):
    return [
        gaussian(signal=signal * (1 + i % 3), seed=first_seed + i, subject=subject)
        for i, subject in enumerate(subjects)
    ]


def means(results, prefix=""):
    summary = results.summary.query("metric == 'accuracy'")
    return summary["mean"][summary["dataset"].str.startswith(prefix)].to_numpy()


def save(folder, name, trials, **columns):
    folder.mkdir(exist_ok=True)
    np.savez(folder / f"{name}.npz", X=trials.data, y=trials.labels, **columns)


def test_subjects_count_equally_however_many_sessions_they_have(tmp_path):
    results = dk.run(SPEC, tmp_path, data=sessions("aaabcc"))
    own = means(results)
    expected = [own[:3].mean(), own[3], own[4:].mean()]
    np.testing.assert_allclose(
        results.tables["subjects"].query("metric == 'accuracy'")["mean"], expected
    )
    over_sessions, over_subjects = (
        line(results.tables[n], "accuracy") for n in ("group", "subject_group")
    )
    assert over_sessions[["n", "p"]].tolist() == [6, 2**-6]
    assert over_subjects[["n", "p", "mean", "sem"]].tolist() == pytest.approx(
        [3, 2**-3, np.mean(expected), stats.sem(expected)]
    )
    assert "mean over 6 sessions" in headline(results)
    assert f"Over their 3 subjects it is {np.mean(expected):.1%}, p = 0.125" in headline(results)
    assert_same(results, dk.read_results(tmp_path))


def test_one_subject_is_said_and_unknown_ones_are_not_guessed():
    assert "all of one subject" in headline(dk.run(SPEC, data=sessions("aaa")))
    assert "subject_group" not in dk.run(SPEC, data=sessions(["a", "b", None])).tables


def test_single_sessions_are_drawn_behind_their_mean():
    results = dk.run(
        SPEC | {"decoder": ["lda", "ridge"], "analysis": ["score", "sliding"]}, data=sessions("abc")
    )
    thin = [one for one in results.plot("sliding")[0].axes[0].lines if one.get_linewidth() == 0.5]
    own = results.summary.query(
        "analysis == 'sliding' and metric == 'accuracy' and decoder == 'lda'"
    )
    assert len(thin) == 6
    np.testing.assert_array_equal(
        np.concatenate([one.get_ydata() for one in thin[:3]]), own["mean"]
    )
    assert len(results.plot("score")[0].axes[0].collections[1].get_offsets()) == 6


def test_named_groups_are_summarised_apart_and_contrasted(tmp_path):
    for group, some in {"control": sessions("aabbc"), "lesion": sessions("ddeef", 0.1, 10)}.items():
        for day, trials in enumerate(some):
            save(tmp_path / group, f"{trials.subject}_day{day}", trials)
    subject = {"from_path": r"(\w)_day"}
    entries = [
        KEYS | {"name": g, "path": tmp_path / g / "*.npz", "subject": subject}
        for g in ("control", "lesion")
    ]
    results = dk.run(SPEC | {"dataset": entries})
    control, lesion = means(results, "control"), means(results, "lesion")
    assert line(results.tables["group"], "accuracy", dataset="lesion")["mean"] == pytest.approx(
        lesion.mean()
    )
    contrast = line(results.tables["comparisons"], "accuracy", dataset="lesion", against="control")
    welch = stats.ttest_ind(lesion, control, equal_var=False).pvalue
    assert contrast["p"] == pytest.approx(welch)
    by_subject = [[one[:2].mean(), one[2:4].mean(), one[4]] for one in (lesion, control)]
    contrast = line(results.tables["subject_comparisons"], "accuracy", paired=False)
    welch = stats.ttest_ind(*by_subject, equal_var=False).pvalue
    assert contrast["p"] == pytest.approx(welch, rel=0.02)  # an error is at least the binomial one
    assert "mean of 5 in lesion" in repr(results)


def test_groups_of_the_same_subjects_are_paired_by_subject():
    results = dk.run(SPEC, data={"before": sessions("abcd"), "after": sessions("abcd", 0.1, 10)})
    expected = stats.ttest_rel(means(results, "after"), means(results, "before")).pvalue
    assert line(results.tables["subject_comparisons"], "accuracy", paired=True)[
        "p"
    ] == pytest.approx(expected)
    assert not line(results.tables["comparisons"], "accuracy")["paired"]


@pytest.mark.parametrize(
    ("more", "key", "is_paired"),
    [
        (
            {"dataset": {"channels": {"id": {"each": [[0, 1], [2, 3, 4, 5]]}}}},
            "dataset.channels.id",
            True,
        ),
        ({"dataset": {"window": {"each": [[0, 0.1], [0.1, 0.3]]}}}, "dataset.window", True),
        ({"dataset": {"trials": {"b": {"each": [0, 1]}}}}, "dataset.trials.b", False),
        ({"dataset": {"label": {"each": ["a", "b"]}}}, "dataset.label", False),
        ({"cv": {"folds": {"each": [3, 4]}}}, "cv.folds", False),
        (
            {"analysis": {"type": "cumulative", "durations": {"each": [[0.1], [0.3]]}}},
            "analysis.durations",
            True,
        ),
    ],
)
def test_any_each_is_compared_within_and_across_sessions(more, key, is_paired):
    results = dk.run(SPEC | more, data=[planted(a=1, bins=3, seed=seed) for seed in range(3)])
    first, second = means(results).reshape(2, 3)
    table = results.tables["comparisons"].query("metric == 'accuracy'")
    assert set(table["differs_in"]) == {key}
    assert table["over"].tolist() == ["folds"] * 3 + ["sessions"]
    assert table["paired"].tolist() == [is_paired] * 3 + [True]
    expected = [*(second - first), (second - first).mean()]
    np.testing.assert_allclose(table["difference"], expected, atol=0.005)


def test_seeds_are_not_compared():
    assert "comparisons" not in dk.run(SPEC | {"seed": {"each": [0, 1]}}, data=gaussian()).tables


@pytest.fixture
def folder(tmp_path):
    """The third session has only early trials, the fourth none, and the fifth few others."""
    for number, n_early in enumerate([10, 10, 90, 0, 85]):
        outcome = np.where(np.arange(90) < n_early, "early", "hit")
        save(tmp_path / "data", f"s{number}", gaussian(seed=number), outcome=outcome)
    return tmp_path / "data"


def filtered(folder, wanted):
    columns = {"trial": {"outcome": "outcome"}}
    return KEYS | {"path": folder / "*.npz", "columns": columns, "trials": {"outcome": wanted}}


@pytest.mark.parametrize("wanted", ["hit", {"not": "early"}])
def test_a_session_with_too_little_left_is_skipped_and_listed(folder, wanted):
    results = dk.run(SPEC | {"dataset": filtered(folder, wanted)})
    assert results.summary["dataset"].unique().tolist() == ["s0", "s1", "s3"]
    assert set(results.tables["group"]["n"]) == {3}
    assert results.skipped["row"].tolist() == ["s2", "score / s4 / lda"]
    assert "no trial is left" in results.skipped["reason"][0]
    assert any(note.startswith("Skipped") and "s2" in note for note in results.notes)


@pytest.mark.parametrize("wanted", [["hit", "hitt"], {"not": "hitt"}, {"each": ["hit", "hitt"]}])
def test_a_value_that_no_session_has_is_a_typo(folder, wanted):
    with pytest.raises(dk.DecodekitError, match="no row has outcome: hitt"):
        dk.validate(SPEC | {"dataset": filtered(folder, wanted)})


def test_a_session_without_test_trials_is_skipped(folder):
    dataset = filtered(folder, ["hit", "early"]) | {"path": [folder / f"s{n}.npz" for n in (0, 3)]}
    analysis = {"type": "score", "train": {"outcome": "hit"}, "test": {"outcome": "early"}}
    results = dk.run(SPEC | {"dataset": dataset, "analysis": analysis})
    assert results.skipped.to_numpy().tolist() == [["score / s3 / lda", "no trial passes `test`"]]


def test_alternatives_that_lie_in_different_sessions_are_each_averaged_and_contrasted():
    data = [gaussian(seed=i, channels=4) for i in range(5)]
    for i, trials in enumerate(data):
        trials.channels["type"] = "upper" if i < 2 else "lower"
    results = dk.run(
        SPEC | {"dataset": {"channels": {"type": {"each": ["upper", "lower"]}}}}, data=data
    )
    assert results.tables["group"].query("metric == 'accuracy'")["n"].tolist() == [2, 3]
    assert not line(results.tables["comparisons"], "accuracy", over="sessions")["paired"]


def test_a_note_appears_once_with_its_sessions():
    notes = {
        "a": ["2 units drift"],
        "b": ["2 units drift", "odd"],
        "c": ["13 units drift"],
        "d": [],
    }
    data = {name: gaussian(seed=ord(name), notes=("common", *own)) for name, own in notes.items()}
    assert dk.run(SPEC, data=data).notes == [
        "Common.",
        "In a, b: 2 units drift. With other numbers, also in c.",
        "In b: Odd.",
    ]


def test_a_glob_loads_as_a_dict_that_runs_the_same(folder):
    loaded = dk.load(folder / "*.npz", **KEYS)
    assert list(loaded) == [f"s{number}" for number in range(5)]
    assert_same(
        dk.run(SPEC, data=loaded), dk.run(SPEC | {"dataset": KEYS | {"path": folder / "*.npz"}})
    )
    with pytest.warns(UserWarning, match="Skipped s2"):
        assert "s2" not in dk.load(filtered(folder, "hit"))
    assert dk.load(folder / "*.npz", pseudo_population=True, **KEYS).data.shape == (90, 30, 4)


def test_inspect_takes_a_glob_a_folder_or_several_files(folder, main, tmp_path):
    for arguments in ([folder], [folder / "*.npz"], [tmp_path], sorted(folder.iterdir())):
        status, text, _ = main("inspect", *arguments)
        assert (status, "5 files" in text, "s4.npz: 90 trials" in text) == (0, True, True), text
        (tmp_path / "spec.yaml").write_text(text)
        assert len(dk.validate(tmp_path / "spec.yaml").studies) == 5


def test_a_readers_own_subject_key_stays_its_own(install):
    install(
        "lab",
        """
        import numpy as np

        @dk.plugin
        class Lab(dk.Dataset):
            subject: int = 0
            def load(self, request):
                return dk.Trials(np.full((4, 1), self.subject), [0, 1, 0, 1])

        @dk.hookimpl
        def decodekit_datasets():
            return {"lab": Lab}
        """,
    )
    assert (dk.load("lab", subject=3).data == 3).all()


def test_named_entries_are_groups_only_if_they_have_several_sessions():
    def means_of(*entries):
        dataset = [
            {"type": "sim_gaussian", "name": name} | keys
            for name, keys in zip("ab", entries, strict=True)
        ]
        return dk.run(SPEC | {"dataset": dataset}).tables["group"]["dataset"].unique().tolist()

    assert means_of({"seed": {"each": [0, 1]}}, {"seed": {"each": [2, 3]}}) == ["a", "b"]
    assert means_of({"seed": 0}, {"seed": 1}) == ["all"]
