"""Real worker processes get the data as it is, however it lies in memory or on disk."""

import os
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from support import assert_same, dask_client, gaussian

import decodekit as dk
from decodekit.core.running import runner
from decodekit.io import scratch
from decodekit.io.mapping import for_workers

WITNESS = """
    import os, pandas as pd, xxhash

    class Witness(dk.Analysis):
        def __init__(self, turn: int = 0):
            self.turn = turn

        def run(self, study, pipeline):
            trials = study.trials
            seen = trials.data.tobytes() + trials.labels.tobytes()
            table = {"hash": [xxhash.xxh64_hexdigest(seen)], "process": os.getpid()}
            summary = pd.DataFrame({"metric": ["none"], "mean": 0.0})
            return dk.Findings(summary, tables={"seen": pd.DataFrame(table)})

    @dk.hookimpl
    def decodekit_analyses():
        return {"witness": Witness}
"""
SPEC = {"analysis": {"type": "witness", "turn": {"each": [0, 1, 2]}}}


def stored(array, storage, path):
    """`array`, with the same strides, in this kind of storage."""
    if storage == "memory":
        return array
    if storage == "scratch":
        result = scratch.allocate(array.shape, array.dtype)
        result[:] = array
        return result
    np.save(path, 0 * array if storage == "copy on write" else array)
    result = np.load(path, mmap_mode="c" if storage == "copy on write" else "r")
    if storage == "copy on write":
        result[:] = array
    elif storage != "file":
        path.unlink()
    if storage == "replaced file":
        np.save(path, array + 1)
    return result


def layouts(folder):
    """Seeded: every axis order in every storage, with random steps, crops, types and sizes."""
    rng = np.random.default_rng(0)
    storages = ["memory", "scratch", "file", "copy on write", "deleted file", "replaced file"]
    for number, order in enumerate(permutations(range(3))):
        for storage in storages:
            shape = (24, 10, rng.choice([8, 3000]))  # joblib treats arrays over 1 MB apart
            X = rng.normal(0, 50, shape).astype(rng.choice(["f4", "f8", "i2"]))
            lying = np.asarray(X.transpose(order), order=rng.choice(["C", "F"]))
            view = stored(lying, storage, folder / f"{number}-{storage}.npy")
            cuts = [slice(None), slice(2, None), slice(None, None, -1), slice(1, -1, 2)]
            data = view.transpose(np.argsort(order))[
                tuple(cuts[i] for i in rng.integers(4, size=3))
            ]
            np.save(labels := folder / f"{number}-{storage}-y.npy", np.arange(len(data)) % 3)
            yield dk.Trials(data, np.load(labels, mmap_mode="r")[::-1])


@pytest.fixture
def eager_workers(monkeypatch):
    monkeypatch.setattr(runner, "WORTH_WORKERS_SECONDS", -1)
    monkeypatch.setattr(scratch, "MOST_BYTES_IN_MEMORY", 1)


@pytest.fixture(params=["processes", "dask"])
def workers(request, install, eager_workers):
    """Arguments of `dk.run` that send every job to another process."""
    install("witness", WITNESS)
    if request.param == "processes":
        yield {"jobs": 2}
        return
    with dask_client() as client:
        yield {"client": client}


def test_workers_see_the_same_values(workers, tmp_path):
    for trials in layouts(tmp_path):
        here, there = (
            dk.run(SPEC, data=trials, **how).tables["seen"] for how in ({"jobs": 1}, workers)
        )
        assert os.getpid() not in set(there["process"])
        pd.testing.assert_series_equal(there["hash"], here["hash"])


@pytest.mark.parametrize("storage", ["file", "scratch"])
def test_a_users_own_workers_see_the_same_values(tmp_path, eager_workers, storage):
    X = np.random.default_rng(0).normal(size=(8, 6, 4))
    for number, order in enumerate(permutations(range(3))):
        mapped = stored(X.transpose(order), storage, tmp_path / f"{number}.npy")
        views = [dk.Trials(mapped.T[cut]).data for cut in np.s_[:, 1:, ::-1]]
        seen = Parallel(2)(delayed(np.ndarray.tolist)(view) for view in views)
        assert seen == [view.tolist() for view in views]


def test_a_mapped_file_is_not_copied_for_workers(tmp_path):
    np.save(tmp_path / "X.npy", np.arange(60.0).reshape(3, 4, 5))
    view = np.load(tmp_path / "X.npy", mmap_mode="r").T[1:, ::-1]
    view = dk.Trials(view).data
    function, arguments = for_workers(view).__reduce__()
    assert not any(isinstance(argument, np.ndarray) for argument in arguments)
    np.testing.assert_array_equal(function(*arguments), view)


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 2, 0), (0, 2, 1)])
@pytest.mark.parametrize("keys", [{}, {"bin": 0.2}, {"window": [0.1, 0.2]}])
def test_the_numbers_do_not_depend_on_the_order_of_the_axes(tmp_path, eager_workers, order, keys):
    trials = gaussian(channels=20, bins=8)
    np.save(tmp_path / "y.npy", trials.labels)
    np.save(tmp_path / "X.npy", np.ascontiguousarray(trials.data.transpose(order)))
    axes = [["trial", "channel", "time"][axis] for axis in order]
    dataset = {"path": tmp_path / "X.npy", "axes": axes, "dt": 0.1, "label": "y"}
    dataset |= {"columns": {"trial": {"y": "y.npy"}}, "name": "data"}
    spec = {"denoiser": ["none", "whiten"], "decoder": ["lda", "auto"], "cv": {"folds": 3}}
    assert_same(
        dk.run(spec | {"dataset": dataset | keys}, jobs=2),
        dk.run(spec | {"dataset": keys}, data=trials, jobs=1),
    )
