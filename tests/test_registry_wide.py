"""Standing tests over the registry: a new plugin joins them by being registered."""

from itertools import combinations, product

import pytest
from support import accuracy, built_in, classifiers, quick

import decodekit as dk
from decodekit import testing
from decodekit.core.basics.parameters import descriptions
from decodekit.core.registry.discovery import HOOKS, installed

SIMULATORS = [name for name in built_in("dataset") if name == "lnp" or name.startswith("sim_")]
SUBJECTS = [
    (kind, name) for kind in HOOKS for name in (SIMULATORS if kind == "dataset" else built_in(kind))
]


def entry(kind, name):
    return name if name == "none" else {"type": name, **quick(kind, name)}


@pytest.mark.parametrize(("kind", "name"), SUBJECTS)
def test_conforms(kind, name):
    testing.check_plugin(kind, name, **quick(kind, name))


@pytest.mark.parametrize("plugin", installed().plugins, ids=lambda plugin: plugin.name)
def test_every_parameter_is_described(plugin):
    assert plugin.load().__doc__
    assert [name for name, meaning in descriptions(plugin.load()).items() if not meaning] == []


def label_users(kind):
    return [name for name in built_in(kind) if installed().find(kind, name).load().uses_labels]


@pytest.mark.parametrize("selector", label_users("selector"))
def test_label_using_stages_together_stay_at_chance_on_noise(selector):
    noise = testing.example_trials(repeats=20, n_channels=200, signal=0)
    spec = {
        "selector": entry("selector", selector),
        "denoiser": ["none", *(entry("denoiser", name) for name in label_users("denoiser"))],
        "decoder": ["lda", "max_correlation", {"type": "ridge", "alpha": {"tune": [1, 100]}}],
        "cv": {"folds": 3},
    }
    scores = accuracy(dk.run(spec, data=noise, jobs=1))
    assert scores.max() < 0.58  # 4 SD above chance; selecting before splitting gives 0.7
    assert scores.mean() < 0.45


def pairwise_cover(levels):
    """Cells in which every pair of values of two factors meets, chosen greedily."""

    def pairs(cell):
        return set(combinations(enumerate(cell), 2))

    options = {cell: pairs(cell) for cell in product(*levels)}
    missing, cells = set().union(*options.values()), []
    while missing:
        cells.append(max(options, key=lambda cell: len(options[cell] & missing)))
        missing -= options[cells[-1]]
    return cells


def dataset_of_kind(kind):
    trials = testing.example_trials(repeats=8)
    keys = {"channels": trials.channels, "bin": 0.05, "period": 180}
    if kind == "signed":
        return dk.Trials(
            trials.data * 1e-6 - 3e-6, trials.labels.astype(str), **keys | {"period": None}
        )
    data = trials.data.sum(axis=2) if kind == "one bin" else trials.data
    return dk.Trials(data, trials.labels, simultaneous=kind != "pseudo-population", **keys)


GRID = pairwise_cover(
    [
        ["counts", "signed", "one bin", "pseudo-population"],
        ["none", *built_in("selector")],
        ["none", *built_in("denoiser")],
        classifiers(),
    ]
)


@pytest.mark.parametrize("decoder", classifiers())
def test_each_cell_of_a_pairwise_grid_runs_or_is_refused_beforehand(decoder):
    ran = 0
    for kind, selector, denoiser, _ in (cell for cell in GRID if cell[3] == decoder):
        stages = {"selector": selector, "denoiser": denoiser, "decoder": decoder}
        spec = {key: entry(key, name) for key, name in stages.items()} | {"cv": {"folds": 2}}
        try:
            plan = dk.validate(spec, data=dataset_of_kind(kind))
        except dk.DecodekitError as refusal:
            assert "no row of this entry can run" in str(refusal)
            continue
        assert 0 <= accuracy(dk.run(plan, jobs=1)) <= 1
        ran += 1
    assert ran
