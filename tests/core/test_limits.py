"""Too much work or memory is refused before it starts."""

import json
import resource
import tracemalloc

import numpy as np
import psutil
import pytest
from support import cli, gaussian

import decodekit as dk
from decodekit.core.running import run
from decodekit.io import limits

THOUSAND = {"tune": list(range(1, 1001))}


@pytest.mark.parametrize(
    ("keys", "limit"),
    [
        ({"cv": {"repeats": 10**9}}, "10000"),
        ({"selector": {"type": "random", "draws": 10**9}}, "10000"),
        ({"selector": {"type": "random", "draws": 10**4}, "cv": {"repeats": 10**4}}, "1,000,000"),
        ({"selector": {"type": "random", "draws": 10**4}, "cv": {"repeats": 50}}, "1,000,000"),
        ({"analysis": {"type": "information", "orders": 10**9}}, "100000"),
        ({"decoder": {"type": "svm", "C": THOUSAND, "degree": THOUSAND}}, "10,000"),
        ({"decoder": {"type": "mlp", "width": 10**12}}, "may use"),
        ({"dataset": {"type": "sim_gaussian", "n_channels": 10**6}}, "may use"),
        *(
            ({"dataset": {"type": name, "repeats": 10**10}}, "may use")
            for name in ("lnp", "sim_v1v4", "sim_center_out", "sim_handwriting", "sim_gaussian")
        ),
    ],
)
def test_a_huge_spec_is_refused_with_the_limit(keys, limit):
    with pytest.raises(dk.DecodekitError, match=limit):
        dk.validate({"dataset": "lnp", "decoder": "lda"} | keys)


@pytest.mark.parametrize(
    "keys", [{"decoder": "auto"}, {"denoiser": "whiten"}, {"analysis": "correlations"}]
)
def test_a_matrix_of_very_many_channels_is_refused(keys):
    trials = gaussian(30, 300_000, 1)
    for start in [dk.validate] if "analysis" in keys else [dk.validate, dk.fit]:
        with pytest.raises(dk.DecodekitError, match="GB of memory, but this process may use"):
            start({"decoder": "lda"} | keys, data=trials)


def test_deep_nesting_is_refused_with_the_limit(tmp_path):
    deep = "[" * 5000 + "]" * 5000
    (tmp_path / "a.yaml").write_text(f"dataset: lnp\ncv: {deep}")
    (loop := []).append(loop)
    for spec, overrides in [(tmp_path / "a.yaml", []), ({}, [f"cv={deep}"]), ({"cv": loop}, [])]:
        with pytest.raises(dk.DecodekitError, match="more than 30 levels"):
            dk.validate(spec, overrides=overrides)


def test_a_huge_smoothing_kernel_is_the_mean():
    X = gaussian().data
    smoothed = dk.denoiser("smooth", sd=1e12, bin=0.1).fit_transform(X)
    np.testing.assert_allclose(smoothed, X.mean(axis=2, keepdims=True).repeat(4, axis=2))


@pytest.mark.parametrize(
    ("shape", "keys"),
    [
        ((100, 700, 1), {"analysis": "correlations"}),
        ((100, 900, 1), {"analysis": {"type": "information", "orders": 10}}),
        ((100, 900, 1), {"denoiser": "whiten"}),
        ((100, 900, 2), {"decoder": "auto"}),
        ((2500, 10, 1), {"decoder": {"type": "svm", "kernel": "rbf"}}),
        ((60, 300, 2), {"denoiser": "whiten", "analysis": {"type": "score", "permutations": 15}}),
        ((200, 2000, 8), {}),
    ],
)
def test_the_estimate_follows_the_method(shape, keys):
    spec = {"decoder": "lda", "cv": {"folds": 2}} | keys
    plan = dk.validate(spec, data=gaussian(*shape))
    tracemalloc.start()
    try:
        dk.run(plan, jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.5 < plan.peak_memory / peak < 2.5  # the trace misses what LAPACK allocates


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    """Sets limits as Linux shows them, with the tightest on a parent of this process's group."""

    def limit(version, size):
        line, file = {
            1: ("4:cpu,memory:/job/step", "memory/{}memory.limit_in_bytes"),
            2: ("0::/job/step", "{}memory.max"),
        }[version]
        for group, text in (("job/", size), ("job/step/", "max" if version == 2 else 2**63)):
            (tmp_path / file.format(group)).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file.format(group)).write_text(f"{text}\n")
        (tmp_path / "own").write_text(line + "\n")
        monkeypatch.setattr(limits, "CGROUP_ROOT", tmp_path)
        monkeypatch.setattr(limits, "OWN_CGROUPS", tmp_path / "own")
        limits._cgroup_limits.cache_clear()

    yield limit
    limits._cgroup_limits.cache_clear()


@pytest.mark.parametrize("version", [1, 2])
def test_a_cgroup_limits_the_job_and_the_number_of_workers(cgroup, version):
    cgroup(version, psutil.Process().memory_info().rss + 10**9)
    room = limits.room().size
    with pytest.raises(dk.DecodekitError, match=r"needs about .* GB.*cgroup"):
        dk.validate({"analysis": "correlations"}, data=gaussian(20, 10_000, 1))
    plan = dk.validate({"analysis": "correlations"}, data=gaussian(20, int((room / 150) ** 0.5), 1))
    assert run._workers(8, plan) == 1


def test_a_plugin_states_its_need_and_an_address_space_limit_counts(install, tmp_path):
    source = """
        class Hungry(dk.Decoder):
            def memory(self, size):
                return size.channels * 10**8

        @dk.hookimpl
        def decodekit_decoders():
            return {"hungry": Hungry}
    """
    install("hungry", source)
    (tmp_path / "a.yaml").write_text(json.dumps({"dataset": "lnp", "decoder": "hungry"}))
    done = cli(
        "validate",
        tmp_path / "a.yaml",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2),
    )
    assert done.returncode == 2
    assert "needs about 6.0 GB" in done.stderr
    assert "ulimit -v" in done.stderr
