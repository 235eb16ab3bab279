"""The labelled bins of a recording: their folds, their time scale, and how to read them."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

N_FOLDS = 4
BATCH_BINS = 8192  # the most that is read at once, which bounds the memory
ASSUMED_BIN = 0.1  # seconds, where the bin is unknown
WARM_UP_SECONDS, WARM_UP_BINS = 10.0, (100, 500)
LANE_IN_WARM_UPS = 5  # longer lanes waste less on warming up; more lanes share each step's cost
DECORRELATED = 0.2  # the mean squared change of a unit-variance target whose correlation is 0.9
LONGEST_LAG_SECONDS, LAGS_TRIED = 3.0, 30


class Batch(NamedTuple):
    """Stretches of one fold, side by side. Each begins with its warm-up and ends in padding."""

    bins: np.ndarray  # lanes x time: positions in the recording
    wanted: np.ndarray  # lanes x time: the labelled bins that this batch answers for
    labelled: np.ndarray  # their positions among the labelled bins


class Training:
    """Arrays with a row for each labelled bin, and bounded reads of the activity."""

    def __init__(
        self, X: np.ndarray, points: np.ndarray, starts: np.ndarray, bin: float | None
    ) -> None:
        self._X, self.n_channels = X, X.shape[1]
        self.bins = np.flatnonzero(np.isfinite(points).all(axis=1))
        if len(self.bins) < N_FOLDS:
            raise ValueError(f"a fit needs at least {N_FOLDS} labelled bins, not {len(self.bins)}")
        self.targets = points[self.bins].astype(np.float32)
        self.size, self.n_dims = self.targets.shape
        segments = np.searchsorted(starts, self.bins, side="right") - 1
        self.segment_start = np.asarray(starts)[segments]
        self.segment_stop = np.append(starts, len(X))[segments + 1]
        edges = np.linspace(0, self.size, N_FOLDS + 1).astype(int)
        self.folds = [slice(first, stop) for first, stop in pairwise(edges)]
        self.bin = bin or ASSUMED_BIN
        self.time_scale = self._time_scale()
        self._warm_up = int(np.clip(WARM_UP_SECONDS / self.bin, *WARM_UP_BINS))
        self._batches = [self._packed(self._stretches(fold)) for fold in self.folds]

    def shifted(self, lag: float) -> np.ndarray:
        """Each bin's target `lag` bins later, or as near to that as its segment's labels reach."""
        bins = np.clip(self.bins + round(lag), self.segment_start, self.segment_stop - 1)
        if lag > 0:
            return self.targets[np.searchsorted(self.bins, bins, side="right") - 1]
        return self.targets[np.searchsorted(self.bins, bins)]

    def change(self, reach: float) -> np.ndarray:
        """The target's change from `reach` bins before to `reach` after, at unit variance."""
        change = self.shifted(reach) - self.shifted(-reach)
        return change / (change.std() or 1)

    def chunks(self, fold: slice | None = None) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of labelled bins, from one fold or from all, each with its activity."""
        fold = fold or slice(0, self.size)
        for first in range(fold.start, fold.stop, BATCH_BINS):
            chunk = slice(first, min(first + BATCH_BINS, fold.stop))
            yield chunk, self.read(self.bins[chunk])

    def outputs(
        self, fold: int, respond: Callable[[np.ndarray], np.ndarray]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Indices of a fold's labelled bins, and what a causal function of the activity gives.

        `respond` maps lanes x time x channels to lanes x time x anything, from a fresh start.
        """
        for batch in self._batches[fold]:
            yield batch.labelled, respond(self.read(batch.bins))[batch.wanted]

    def collect(self, responders: list[Callable[[np.ndarray], np.ndarray]]) -> np.ndarray:
        """The outputs at every labelled bin, each fold answered by its own function."""
        collected = np.empty(0)
        for fold, respond in enumerate(responders):
            for index, output in self.outputs(fold, respond):
                if not collected.size:
                    collected = np.empty((self.size, *output.shape[1:]), np.float32)
                collected[index] = output
        return collected

    def read(self, bins: np.ndarray) -> np.ndarray:
        """The activity at any array of positions in the recording."""
        return np.ascontiguousarray(self._X[bins], dtype=np.float32)

    def _time_scale(self) -> int:
        """Half the bins in which the target's autocorrelation falls to 0.9."""
        longest = max(LONGEST_LAG_SECONDS / self.bin, 2)
        for lag in np.unique(np.geomspace(1, longest, LAGS_TRIED).round()):
            if np.mean((self.shifted(lag) - self.targets) ** 2) > DECORRELATED:
                break
        return max(1, round(lag / 2))

    def _stretches(self, fold: slice) -> list[tuple[int, np.ndarray]]:
        """The bin at which each lane begins, and the indices of its labelled bins."""
        index, bins = np.arange(fold.start, fold.stop), self.bins[fold]
        breaks = (np.diff(self.segment_start[fold]) > 0) | (np.diff(bins) > self._warm_up)
        stretches = []
        for run in np.split(index, np.flatnonzero(breaks) + 1):
            elapsed = self.bins[run] - self.bins[run[0]]
            span = elapsed[-1] + 1
            n_lanes = -(-span // (LANE_IN_WARM_UPS * self._warm_up))
            for lane in np.split(run, np.flatnonzero(np.diff(elapsed * n_lanes // span)) + 1):
                begin = max(self.bins[lane[0]] - self._warm_up, self.segment_start[lane[0]])
                stretches.append((begin, lane))
        return stretches

    def _packed(self, stretches: list[tuple[int, np.ndarray]]) -> list[Batch]:
        """Stretches of like length share a batch, so that little of it is padding."""
        begins = np.array([begin for begin, _ in stretches])
        lasts = np.array([self.bins[lane[-1]] for _, lane in stretches])
        waiting, batches = np.argsort(begins - lasts, kind="stable"), []
        while len(waiting):
            length = lasts[waiting[0]] - begins[waiting[0]] + 1
            taken, waiting = np.split(waiting, [BATCH_BINS // length])
            bins = np.minimum(begins[taken, None] + np.arange(length), lasts[taken, None])
            lanes = [stretches[stretch][1] for stretch in taken]
            wanted = np.zeros(bins.shape, bool)
            for row, lane in enumerate(lanes):
                wanted[row, self.bins[lane] - bins[row, 0]] = True
            batches.append(Batch(bins, wanted, np.concatenate(lanes)))
        return batches


def leaving_out(sums: list[dict[str, np.ndarray]]) -> Iterator[dict[str, np.ndarray]]:
    """From each fold's sums: the totals without each fold in turn, and last the full totals."""
    for left_out in range(len(sums) + 1):
        kept = sums[:left_out] + sums[left_out + 1 :]
        yield {name: sum((fold[name] for fold in kept[1:]), kept[0][name]) for name in kept[0]}
