"""Peak heap of a 20 ms sliding `lda` run on a simulated v1v4 file, 34 GB at full size.

The file is written to TMPDIR and deleted afterwards. Heap is the anonymous resident memory of the
command and all its workers, sampled every 20 ms; pages of mapped files are not heap. Linux only.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from common import show

import decodekit as dk
from decodekit.plugins.datasets._stimuli import SHAPES

MOST_HEAP = 6e9
SPEC = """\
dataset: {type: v1v4, path: rec_neural_data.npy, bin: 20 ms}
decoder: lda
analysis: {type: sliding, width: 20 ms, stride: 20 ms}
"""


def write_recording(folder, n_trials):
    """Simulate 20 trials at a time, in the published layout."""
    shape = (n_trials, 1024, 1500)
    if 8 * np.prod(shape) > shutil.disk_usage(folder).free:
        sys.exit(f"{folder} has no room for {8 * np.prod(shape) / 1e9:.0f} GB; set TMPDIR")
    data = np.lib.format.open_memmap(folder / "rec_neural_data.npy", "w+", float, shape)
    labels = np.zeros((n_trials, 3))
    for first in range(0, n_trials, 20):
        part = dk.load("sim_v1v4", repeats=2, bin=0.001, seed=first)
        data[first : first + 20] = part.data[: n_trials - first]
        classes = [SHAPES.index(label) + 1 for label in part.labels]
        labels[first : first + 20, 0] = classes[: n_trials - first]
    data.flush()
    np.save(folder / "rec_labels.npy", labels)
    return data.nbytes


def heap(process):
    total = 0
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            memory = member.memory_info()
            total += memory.rss - memory.shared
    return total


def watched(command):
    """Run a command; return its peak heap and its wall time."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, heap(process))
        time.sleep(0.02)
    if process.returncode:
        sys.exit(process.returncode)
    return peak, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2780, help="12.3 MB each; at least 100")
    parser.add_argument("--jobs", type=int, default=psutil.cpu_count())
    parser.add_argument("--native-bin", action="store_true", help="decode every 1 ms sample")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="decodekit-large-") as name:
        folder = Path(name)
        size = write_recording(folder, options.trials)
        spec, out = folder / "spec.yaml", folder / "results"
        spec.write_text(SPEC.replace(", bin: 20 ms", "") if options.native_bin else SPEC)
        program = Path(sys.executable).with_name("decodekit")
        peak, seconds = watched([program, "run", spec, "--out", out, "--jobs", str(options.jobs)])
        curve = pd.read_csv(out / "summary.csv").query("metric == 'accuracy'")
    row = {
        "file, GB": size / 1e9,
        "jobs": options.jobs,
        "peak heap, GB": peak / 1e9,
        "seconds": seconds,
        "windows": len(curve),
        "accuracy before onset": curve.query("t_stop <= 0")["mean"].mean(),
        "peak accuracy": curve["mean"].max(),
    }
    show([row])
    if peak > MOST_HEAP:
        sys.exit(f"the heap passed {MOST_HEAP / 1e9:g} GB")


if __name__ == "__main__":
    main()
