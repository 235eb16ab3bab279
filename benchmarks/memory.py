"""Each plugin's memory, as `validate` estimates it and as a run uses it. Linux only.

    python benchmarks/memory.py [NAME ...]

A cell is the estimate / the measured peak, in MB. Both cover the data and one job. The peak is
that of a fresh process above its size once it has imported all that the run needs. The data is
simulated; runs have 3 folds and one job at a time, and networks train for one epoch.
"""

import json
import re
import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import numpy as np

# Trials, channels, bins and classes.
SHAPES = {
    "small": (192, 32, 10, 8),
    "wide": (200, 2000, 8, 4),
    "tall": (6000, 24, 4, 4),
    "long": (300, 40, 400, 4),
}
SIMULATOR_KEYS = {
    "small": {"n_channels": 32, "repeats": 10},
    "wide": {"n_channels": 2000, "repeats": 10},
    "tall": {"n_channels": 24, "repeats": 400},
}
PARAMETERS = {"epochs": 1, "k": 16, "train": {"day": 0}, "test": {"day": 1}}
# Settings that need memory in another way than their plugin's defaults.
VARIANTS = {
    "svm, gaussian": {"decoder": {"type": "svm", "kernel": "gaussian"}},
    "decorrnet, paper": {"denoiser": {"type": "decorrnet", "variant": "paper", "epochs": 1}},
    "whiten, sliding": {"denoiser": "whiten", "analysis": {"type": "sliding", "stride": 0.04}},
    "sliding, permutations": {"analysis": {"type": "sliding", "permutations": 20}},
    "ccgp, permutations": {"analysis": {"type": "ccgp", "across": "day", "permutations": 100}},
    "populations, shuffles": {"analysis": {"type": "populations", "by": "area", "shuffles": 20}},
} | {
    f"{name}, permutations": {"decoder": name, "analysis": {"type": "score", "permutations": 100}}
    for name in ("lda", "ridge", "logistic", "svm", "pid", "max_correlation")
}
TOLERANCE = 2
BIN = 0.02


def write_data(folder, size):
    """Simulated counts in each general format, as its dataset entry."""
    n_trials, n_channels, n_bins, n_classes = SHAPES[size]
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.arange(n_trials) % n_classes)
    rates = 3 * np.exp(0.1 * rng.normal(size=(n_classes, n_channels, 1)))
    X = rng.poisson(rates[codes], (n_trials, n_channels, n_bins)).astype(np.float32)
    (folder := folder / size).mkdir()
    return {name: write(folder, X, 360 // n_classes * codes) for name, write in WRITERS.items()}


def write_arrays(folder, X, y):
    from everything import DATASET

    channels = {"overlap": np.ones(X.shape[1]), "area": np.arange(X.shape[1]) % 3}
    np.savez(folder / "data.npz", X=X, y=y, day=np.arange(len(y)) % 2, **channels)
    return DATASET | {"path": str(folder / "data.npz")}


def write_mne(folder, X, y):
    import decodekit as dk

    dk.Trials(X, y, bin=BIN).to_mne().save(folder / "data-epo.fif", verbose="error")
    return {"path": str(folder / "data-epo.fif")}


def write_rasters(folder, X, y):
    from scipy.io import savemat

    for site in range(X.shape[1]):
        variables = {"raster_data": X[:, site].astype(float), "raster_labels": {"y": y}}
        savemat(folder / f"{site}.mat", variables)
    return {"path": str(folder), "dt": BIN, "label": "y"}


def write_nwb(folder, X, y):
    import h5py

    length = BIN * X.shape[2]
    starts = (length + 1) * np.arange(len(X))
    centres = (starts[:, None] + BIN * (np.arange(X.shape[2]) + 0.5)).ravel()
    trains = [centres.repeat(counts.astype(int).ravel()) for counts in X.swapaxes(0, 1)]
    with h5py.File(folder / "data.nwb", "w") as file:
        file.attrs["nwb_version"] = "2.7.0"
        trials, units = file.create_group("intervals/trials"), file.create_group("units")
        trials.update(id=np.arange(len(X)), start_time=starts, y=y)
        trials.attrs["colnames"] = ["start_time", "y"]
        units.update(id=np.arange(len(trains)), spike_times=np.concatenate(trains))
        units["spike_times_index"] = np.cumsum([len(train) for train in trains])
    return {"path": str(folder / "data.nwb"), "label": "y", "window": [0, length], "bin": BIN}


WRITERS = {"arrays": write_arrays, "mne": write_mne, "rasters": write_rasters, "nwb": write_nwb}


def specs(files):
    """For each plugin and variant, its spec at each size."""
    from common import is_for_classes
    from everything import OWN_PARAMETERS

    from decodekit.core.basics.parameters import signature
    from decodekit.core.registry.discovery import installed

    base, found = {"decoder": "lda", "cv": {"folds": 3}}, {}
    datasets = {size: entries["arrays"] for size, entries in files.items()}
    for plugin in filter(is_for_classes, installed().plugins):
        cls, entry = plugin.load(), {"type": plugin.name}
        entry |= {key: value for key, value in PARAMETERS.items() if key in signature(cls)}
        if plugin.kind == "analysis" and plugin.name != "transfer":
            entry = {"type": plugin.name} | OWN_PARAMETERS.get(plugin.name, {})
        if plugin.kind != "dataset":
            key = "metrics" if plugin.kind == "metric" else plugin.kind
            found[plugin.name] = {
                size: base | {"dataset": data, key: entry} for size, data in datasets.items()
            }
        elif plugin.name in WRITERS:
            found[plugin.name] = {
                size: base | {"dataset": files[size][plugin.name]} for size in files
            }
        elif cls.simulated:
            found[plugin.name] = {
                size: base | {"dataset": entry | keys} for size, keys in SIMULATOR_KEYS.items()
            }
    for name, keys in VARIANTS.items():
        found[name] = {size: base | {"dataset": data} | keys for size, data in datasets.items()}
    return found


def in_fresh_process(spec, modules=()):
    """The estimate and the peak in bytes, and the modules that were imported in the end."""
    request = json.dumps({"spec": spec, "modules": modules})
    command = [sys.executable, __file__, "--measure"]
    return json.loads(subprocess.check_output(command, input=request, text=True))


def measure(spec, modules):
    import decodekit as dk

    for name in modules:
        with suppress(Exception):  # some exist only while another imports them
            import_module(name)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
    imports = resident("VmRSS")
    plan = dk.validate(spec)
    dk.run(plan, jobs=1)
    return plan.memory, resident("VmHWM") - imports, list(sys.modules)


def resident(key):
    return 1024 * int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main(names):
    from common import show

    rows, ratios = [], []
    with tempfile.TemporaryDirectory() as folder:
        files = {size: write_data(Path(folder), size) for size in SHAPES}
        for name, by_size in specs(files).items():
            if names and name.partition(",")[0] not in names:
                continue
            print(name, file=sys.stderr)
            *_, modules = in_fresh_process(by_size["small"])
            rows.append({"plugin": name} | dict.fromkeys(SHAPES, ""))
            for size, spec in by_size.items():
                estimate, peak, _ = in_fresh_process(spec, modules)
                rows[-1][size] = f"{estimate / 1e6:,.0f} / {peak / 1e6:,.0f}"
                ratios.append(estimate / peak)
    show(rows)
    print(f"The estimate is {min(ratios):.2f} to {max(ratios):.2f} times the peak.")
    sys.exit(not 1 / TOLERANCE <= min(ratios) <= max(ratios) <= TOLERANCE)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:] == ["--measure"]:
        print(json.dumps(measure(**json.load(sys.stdin))))
    else:
        main(sys.argv[1:])
