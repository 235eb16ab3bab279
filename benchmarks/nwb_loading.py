"""NWB to trials, against pynapple: 400 units, 17 million spikes, 1,500 trials, 20 ms bins."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pynapple as nap
from common import show, timed
from hdmf.common import VectorData, VectorIndex
from pynwb import NWBHDF5IO, NWBFile
from pynwb.epoch import TimeIntervals
from pynwb.misc import Units

import decodekit as dk

N_UNITS, N_SPIKES, N_TRIALS = 400, 17_000_000, 1500
TRIAL, PAUSE, BIN = 2.0, 0.5, 0.02


def write_session(path):
    """Simulated Poisson units with log-normal rates."""
    rng = np.random.default_rng(0)
    starts = 1 + (TRIAL + PAUSE) * np.arange(N_TRIALS)
    rates = rng.lognormal(size=N_UNITS)
    sizes = rng.multinomial(N_SPIKES, rates / rates.sum())
    trains = [np.sort(rng.uniform(0, starts[-1] + TRIAL + 1, size)) for size in sizes]
    times = VectorData(name="spike_times", description="s", data=np.concatenate(trains))
    index = VectorIndex(name="spike_times_index", target=times, data=np.cumsum(sizes))
    columns = {
        "start_time": starts,
        "stop_time": starts + TRIAL,
        "stimulus": rng.integers(8, size=N_TRIALS),
    }
    file = NWBFile("simulated", "benchmark", datetime.now(UTC))
    file.units = Units(name="units", id=np.arange(N_UNITS), columns=[times, index])
    file.trials = TimeIntervals(
        name="trials",
        description="simulated",
        id=np.arange(N_TRIALS),
        columns=[VectorData(name=k, description=k, data=v) for k, v in columns.items()],
    )
    with NWBHDF5IO(path, "w") as io:
        io.write(file)


def with_decodekit(path):
    return dk.load(path, label="stimulus", window=(0, TRIAL), bin=BIN).data


def with_pynapple(path):
    file = nap.load_file(str(path))
    tensor = nap.build_tensor(file["units"], file["trials"], bin_size=BIN)
    file.close()
    return tensor.transpose(1, 0, 2)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "session.nwb"
        write_session(path)
        # The first call of each warms the file cache, imports and pynapple's compiled kernels.
        ours, theirs = with_decodekit(path), with_pynapple(path)
        # pynapple rounds times to a nanosecond, so a spike that close to an edge may move.
        differing = int((ours != theirs).sum())
        del ours, theirs
        seconds = {
            "decodekit": timed(lambda: with_decodekit(path))[0],
            "pynapple": timed(lambda: with_pynapple(path))[0],
        }
    show(
        [
            {"reader": name, "seconds": time, "times faster": seconds["pynapple"] / time}
            for name, time in seconds.items()
        ]
    )
    print(f"{differing} bins differ")


if __name__ == "__main__":
    main()
