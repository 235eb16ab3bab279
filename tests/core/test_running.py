"""Saving, resuming and surviving."""

import errno
import json
import os
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from support import assert_same, command, dask_client, gaussian

import decodekit as dk
from decodekit.core.running import runner

SLOW = """
    import os, time

    class Slow(dk.Decoder):
        def __init__(self, fails: bool = False):
            self.fails = fails

        def fit(self, X, y):
            if self.fails:
                raise RuntimeError("boom")
            time.sleep(float(os.environ.get("PAUSE", 0)))
            self.lda_ = dk.decoder("lda").fit(X, y)

        def predict(self, X):
            return self.lda_.predict(X)

    @dk.hookimpl
    def decodekit_decoders():
        return {"slow": Slow}
"""
SPEC = {"dataset": {"type": "sim_center_out", "repeats": 10, "n_channels": 8}, "decoder": "slow"}


def wait_for_jobs(folder, count):
    deadline = time.monotonic() + 120
    while len(list(folder.glob("jobs/*.npz"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_results_read_back_exactly_and_formulas_stay_text(tmp_path):
    trials = gaussian(classes=6, n=120)
    labels = pd.Series(["=1+1", "'a", "NA", "010", "-5", "<b>x</b>"])[trials.labels]
    spec = {"decoder": ["lda", {"type": "ridge", "name": "@me"}], "analysis": ["score", "sliding"]}
    results = dk.run(spec, tmp_path, data=dk.Trials(trials.data, labels, bin=0.1), report=False)
    assert_same(dk.read_results(tmp_path), results)
    assert set(results.predictions["label"]) == set(labels)
    raw = pd.read_csv(tmp_path / "predictions.csv", dtype=str, keep_default_na=False)
    assert not raw[["label", "predicted", "decoder"]].stack().str.match("[=+@-]").any()


def test_results_of_a_later_format_are_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(dk.DecodekitError, match="upgrade decodekit"):
        dk.read_results(tmp_path)


def test_an_added_decoder_costs_only_its_own_jobs(tmp_path):
    trials, spec = gaussian(), {"selector": {"type": "anova", "k": 3}, "decoder": ["lda"]}
    dk.run(spec, tmp_path, data=trials, report=False)
    next(tmp_path.glob("jobs/*.npz")).write_bytes(b"damaged")
    spec["decoder"].insert(0, "ridge")
    resumed = dk.run(spec, tmp_path, data=trials, report=False)
    assert (resumed.record["timings"]["jobs_run"], resumed.record["timings"]["jobs_reused"]) == (
        11,
        9,
    )
    assert_same(resumed, dk.run(spec, data=trials))


@pytest.mark.parametrize(("change", "seed"), [({"seed": 1}, 0), ({"decoder": "ridge"}, 0), ({}, 1)])
def test_another_runs_results_are_never_overwritten(tmp_path, change, seed):
    first = dk.run({"decoder": "lda"}, tmp_path, data=gaussian(), report=False)
    with pytest.raises(dk.DecodekitError, match="different run"):
        dk.run({"decoder": "lda"} | change, tmp_path, data=gaussian(seed=seed))
    assert_same(dk.read_results(tmp_path), first)


def test_the_default_folder_moves_on_when_the_spec_changes(main, tmp_path):
    (tmp_path / "a.yaml").write_text(json.dumps(SPEC | {"decoder": "lda"}))
    for seed in (0, 1, 0):
        assert main("run", "a.yaml", "--no-report", "--set", f"seed={seed}")[0] == 0
    assert sorted(path.name for path in (tmp_path / "results").iterdir()) == ["a", "a-2"]


def test_two_runs_cannot_share_a_folder(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(dk.DecodekitError, match="another run"):
        dk.run({"decoder": "lda"}, tmp_path, data=gaussian())


def test_a_failed_job_is_named_and_the_rest_is_saved(main, install, tmp_path):
    install("slowly", SLOW)
    (tmp_path / "a.yaml").write_text(
        json.dumps(SPEC | {"decoder": ["lda", {"type": "slow", "fails": True}]})
    )
    status, _, error = main("run", "a.yaml", "--no-report")
    assert status == 1
    assert "slow: RuntimeError: boom" in error
    assert set(dk.read_results(tmp_path / "results/a").summary["decoder"]) == {"lda"}


def test_the_numbers_do_not_depend_on_jobs(monkeypatch):
    monkeypatch.setattr(runner, "WORTH_WORKERS_SECONDS", 0)
    spec = {
        "denoiser": ["none", "shuffle"],
        "decoder": ["lda", {"type": "mlp", "epochs": 2}],
        "cv": {"folds": 3},
        "analysis": ["score", {"type": "cumulative", "durations": [0.1, 0.2], "permutations": 2}],
    }
    assert_same(dk.run(spec, data=gaussian(), jobs=2), dk.run(spec, data=gaussian(), jobs=1))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_to_the_same_result(install, tmp_path, stop):
    install("slowly", SLOW)
    (spec := tmp_path / "a.yaml").write_text(json.dumps(SPEC))
    process = subprocess.Popen(
        command("run", spec, "--out", out := tmp_path / "out", "--jobs", 1),
        env=os.environ | {"PAUSE": "0.5"},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for_jobs(out, 2)
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    resumed = dk.run(spec, out, report=False)
    assert 2 <= resumed.record["timings"]["jobs_reused"] < 10
    assert_same(resumed, dk.run(spec))


def test_a_full_disk_loses_no_saved_job(install, tmp_path, monkeypatch):
    install("slowly", SLOW)

    def fill_up(descriptor):
        if len(list(tmp_path.glob("out/jobs/*.npz"))) == 4:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched, pytest.raises(OSError, match="No space"):
        patched.setattr(os, "fsync", fill_up)
        dk.run(SPEC, tmp_path / "out", jobs=1)
    resumed = dk.run(SPEC, tmp_path / "out", report=False)
    assert resumed.record["timings"]["jobs_reused"] == 4
    assert_same(resumed, dk.run(SPEC))


def test_dask_gives_the_same_result_even_if_a_worker_is_killed(install, tmp_path):
    install("slowly", SLOW)
    with dask_client(2, env={"PAUSE": "0.3"}) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(done, total):
            while victims:
                os.kill(victims.pop(), signal.SIGKILL)

        out, address = tmp_path / "out", client.cluster.scheduler_address
        remote = dk.run(SPEC, out, scheduler=address, progress=kill_one, report=False)
    assert not victims
    assert_same(remote, dk.run(SPEC))


def test_workers_read_a_cropped_memory_map(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "WORTH_WORKERS_SECONDS", 0)
    trials = gaussian(channels=40, bins=60)
    np.save(tmp_path / "big.npy", trials.data)
    mapped = dk.Trials(np.load(tmp_path / "big.npy", mmap_mode="r"), trials.labels, bin=0.1)
    spec = {"dataset": {"window": [1, 5]}, "selector": "anova", "decoder": "lda"}
    assert_same(dk.run(spec, data=mapped, jobs=2), dk.run(spec, data=trials, jobs=1))


def test_default_and_given_folds_over_groups_are_different_runs(tmp_path):
    block = np.arange(12).repeat(5)
    trials = dk.Trials(gaussian(60).data, block % 2, table={"block": block})
    spec = {"decoder": "lda", "cv": {"group_by": "block"}}
    assert dk.run(spec, tmp_path, data=trials, report=False).scores["fold"].nunique() == 6
    with pytest.raises(dk.DecodekitError, match="different run"):
        dk.run(spec | {"cv": {"group_by": "block", "folds": 10}}, tmp_path, data=trials)
