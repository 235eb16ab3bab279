"""decodekit deletes only what it wrote, and replaces another result or model only when told to."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import assert_same, gaussian

import decodekit as dk
from decodekit.core.basics.spreadsheet import column_types, read_csv, write_csv
from decodekit.core.results.own_files import LEDGER

SPEC = {"decoder": "lda", "cv": {"folds": 3}}


def put(folder, *names, text="mine"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "name",
    ["summary.csv", "run.json", "report.html", "tables/confusion.csv", "figures/a.png", ".lock"],
)
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_folder_with_the_users_files_is_refused_untouched(tmp_path, name, overwrite):
    put(tmp_path, name, "jobs/submit.sh")
    before = contents(tmp_path)
    with pytest.raises(dk.DecodekitError, match=f"did not write.*{name}"):
        dk.run(SPEC, tmp_path, data=gaussian(), overwrite=overwrite)
    assert contents(tmp_path) == before


def test_other_files_outlast_any_run(tmp_path):
    names = ["raw/.day2.nwb.partial", ".notes.partial", "jobs/submit.sh", "jobs/mine.npz"]
    put(tmp_path, *names, leftover := f"jobs/.{32 * '0'}.partial")
    dk.run(SPEC, tmp_path, data=gaussian())
    put(tmp_path, *(later := ["tables/mine.csv", "figures/mine.png"]))
    dk.run(SPEC, tmp_path, data=gaussian(seed=1), overwrite=True, report=False)
    assert {(tmp_path / name).read_text() for name in names + later} == {"mine"}
    assert not (tmp_path / leftover).exists()


def test_a_table_of_the_users_is_not_replaced_by_a_later_run(tmp_path):
    first = dk.run(SPEC, tmp_path, data=gaussian(), report=False)
    put(tmp_path, "tables/comparisons.csv")
    with pytest.raises(dk.DecodekitError, match=r"did not write.*comparisons"):
        dk.run(SPEC | {"decoder": ["lda", "ridge"]}, tmp_path, data=gaussian())
    assert_same(dk.read_results(tmp_path), first)


@pytest.mark.parametrize("has_ledger", [True, False])
def test_nothing_stale_stays(tmp_path, has_ledger):
    dk.run(SPEC | {"analysis": "sliding"}, tmp_path, data=gaussian())
    if not has_ledger:
        (tmp_path / LEDGER).unlink()
    results = dk.run(SPEC, tmp_path, data=gaussian(), report=False, overwrite=True)
    assert not [*tmp_path.glob("report.html"), *tmp_path.glob("figures/*")]
    assert {path.stem for path in tmp_path.glob("tables/*")} == set(results.tables)
    assert len(list(tmp_path.glob("jobs/*"))) == results.record["timings"]["jobs_run"]


def test_edited_files_are_moved_aside(main, tmp_path):
    dk.run(SPEC, out := tmp_path / "out", data=gaussian())
    figure = next(out.glob("figures/*.svg")).relative_to(out)
    put(out, figure)
    assert "earlier/1" in main("report", out)[1]
    put(out, "summary.csv")
    assert dk.run(SPEC, out, data=gaussian(), report=False).record["earlier"] == "earlier/2"
    kept = [path for path in out.glob("earlier/**/*") if path.is_file()]
    assert sorted(kept) == [out / "earlier/1" / figure, out / "earlier/2/summary.csv"]
    assert {path.read_text() for path in kept} == {"mine"}


def test_a_record_cannot_claim_files_outside_its_folder(tmp_path):
    dk.run(SPEC, out := tmp_path / "out", data=gaussian(), report=False)
    put(tmp_path, "other.csv")
    record = json.loads((out / "run.json").read_text())
    record["columns"]["tables/../../other"] = {}
    put(out, "run.json", text=json.dumps(record))
    (out / LEDGER).unlink()
    dk.run(SPEC, out, data=gaussian(), report=False)
    assert (tmp_path / "other.csv").read_text() == "mine"


def test_a_model_replaces_only_a_model_and_only_when_told(tmp_path):
    lda, ridge = (dk.fit({"decoder": name}, data=gaussian()) for name in ("lda", "ridge"))
    for _ in range(2):
        lda.save(tmp_path / "model")
    with pytest.raises(dk.DecodekitError, match="different model"):
        ridge.save(tmp_path / "model")
    assert dk.load_model(tmp_path / "model").entries[0]["type"] == "lda"
    ridge.save(tmp_path / "model", overwrite=True)
    assert dk.load_model(tmp_path / "model").entries[0]["type"] == "ridge"
    for name in ("a/model.json", "b/arrays.npz", "c"):
        put(tmp_path, name, text='{"mine": 1}')
        with pytest.raises(dk.DecodekitError, match="not a model"):
            lda.save(tmp_path / name[0], overwrite=True)


def test_predictions_replace_only_predictions_and_only_when_told(main, tmp_path):
    dk.fit(SPEC, data=gaussian()).save(tmp_path / "model")
    for seed in (1, 2):
        np.save(tmp_path / f"{seed}.npy", gaussian(seed=seed).data)
    before = contents(tmp_path)
    status, _, error = main("predict", "model", "1.npy", "--out", "1.npy", "--overwrite")
    assert (status, "holds no predictions" in error, contents(tmp_path)) == (2, True, before)
    calls = [("1.npy",), ("1.npy",), ("2.npy",), ("2.npy", "--overwrite")]
    assert [main("predict", "model", *call, "--out", "p.csv")[0] for call in calls] == [0, 0, 2, 0]


def test_sigterm_leaves_no_scratch_or_partial_file(tmp_path):
    script = """if True:
        import os, signal, sys, decodekit as dk, decodekit.io.scratch as scratch
        scratch.MOST_BYTES_IN_MEMORY = 1
        os.fsync = lambda _: (os.kill(os.getpid(), signal.SIGTERM), signal.pause())
        dk.run({"dataset": {"type": "lnp", "bin": 0.1}, "decoder": "lda"}, sys.argv[1])
    """
    (temporary := tmp_path / "tmp").mkdir()
    env = os.environ | {"TMPDIR": str(temporary)}
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "out"], env=env, timeout=100)
    assert done.returncode == -signal.SIGTERM
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [".lock"]


def test_columns_are_read_by_their_names(tmp_path):
    results = dk.run(SPEC, tmp_path, data=gaussian(), report=False)
    table = pd.read_csv(tmp_path / "summary.csv", dtype=str).iloc[:, ::-1].assign(comment="x")
    table.to_csv(tmp_path / "summary.csv", encoding="utf-8-sig", lineterminator="\r\n")
    assert_same(dk.read_results(tmp_path), results)
    for changed in (table.drop(columns="sd"), table.rename(columns={"comment": "sd"})):
        changed.to_csv(tmp_path / "summary.csv", index=False)
        with pytest.raises(dk.DecodekitError, match="one column for each of: sd"):
            dk.read_results(tmp_path)


@pytest.mark.parametrize("seed", range(20))
def test_any_text_reads_back(tmp_path, seed):
    rng = np.random.default_rng(seed)
    texts = ["".join(rng.choice([*"a\r\n,\"'= ;"], rng.integers(1, 4))) for _ in range(6)]
    table = pd.DataFrame({"-x": [*rng.normal(size=5), np.nan], "n": range(6), "label": texts})
    write_csv(tmp_path / "a.csv", table)
    pd.testing.assert_frame_equal(read_csv(tmp_path / "a.csv", column_types(table)), table)


def test_a_carriage_return_that_was_stored_without_quotes_reads_back(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"label,n\na\rb,1\n")
    table = read_csv(tmp_path / "a.csv", {"label": "text", "n": "int64"})
    assert table.to_numpy().tolist() == [["a\rb", 1]]
