"""Spikes that a file stores trial by trial, where one trial's stretch runs into the next one's.

A train then steps back in time, and sorting it would add the two stretches together. On a true
clock they hold the same spikes twice. On a made-up clock they hold different trials' spikes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from decodekit.errors import DecodekitError
from decodekit.io.binning import count_spikes, steps_back

SAME_SPIKE = 1e-5  # seconds
# A stretch may reach this many of the population's mean intervals beyond its outermost spike.
EDGE_INTERVALS = 5
# A trial is excluded if more than this share of its spikes could be its neighbour's. Half of
# them go to the wrong trial, so 5% of a kept trial's spikes may.
MOST_DOUBT = 0.1


def holds_copies(trains: Sequence[np.ndarray]) -> bool:
    """Whether most steps back land on a spike that is stored already."""
    repeated = []
    for train in trains:
        ordered, landing = np.sort(train), train[steps_back(train)]
        edges = np.searchsorted(ordered, [landing - SAME_SPIKE, landing + SAME_SPIKE], "right")
        repeated.append(edges[1] - edges[0] > 1)
    return bool(np.concatenate(repeated).mean() > 0.5)


def without_copies(train: np.ndarray) -> np.ndarray:
    ordered = np.sort(train)
    return ordered[np.diff(ordered, prepend=-np.inf) > SAME_SPIKE]


@dataclass
class Overlaps:
    """The spans, in order, in which two trials' different spikes are stored."""

    lows: np.ndarray
    highs: np.ndarray
    borders: np.ndarray  # an event before this time is on the earlier side of its overlap
    margin: float  # how much wider than its spikes an overlap may be

    @classmethod
    def find(cls, trains: Sequence[np.ndarray], events: np.ndarray) -> "Overlaps | None":
        """None if the trains are out of order in some other way, which sorting cures."""
        events = np.unique(events[np.isfinite(events)])
        low, high, several = np.concatenate([_crossings(train) for train in trains]).T
        is_short = np.searchsorted(events, high) - np.searchsorted(events, low) < 2
        # Neighbours that were merely swapped have one spike on each side.
        if len(events) < 2 or not several[is_short].any() or is_short.mean() < 0.5:
            return None
        low, high, middles = low[is_short], high[is_short], (events[1:] + events[:-1]) / 2
        nearest = np.searchsorted((middles[1:] + middles[:-1]) / 2, (low + high) / 2)
        gaps, which = np.unique(nearest, return_inverse=True)
        lows, highs = np.full(len(gaps), np.inf), np.full(len(gaps), -np.inf)
        np.minimum.at(lows, which, low)
        np.maximum.at(highs, which, high)
        spikes = np.concatenate(trains)
        margin = min(EDGE_INTERVALS * np.ptp(spikes) / len(spikes), np.median(np.diff(events)) / 4)
        return cls(lows, highs, middles[gaps], margin)

    def take_out(
        self,
        data: np.ndarray,
        trains: Sequence[np.ndarray],
        events: np.ndarray,
        starts: np.ndarray,
        bin: float,
    ) -> np.ndarray:
        """Subtract the neighbours' spikes from `data`. Returns the trials where that fails."""
        n_bins = data.shape[2]
        lows, highs = self.lows - self.margin, self.highs + self.margin
        stops = starts + n_bins * bin
        trial, overlap = np.nonzero((starts[:, None] < highs) & (stops[:, None] > lows))
        is_later = events[trial] > self.borders[overlap]
        # A window that runs through an overlap has left its own trial's stretch.
        leaves = np.where(is_later, starts[trial] < lows[overlap], stops[trial] > highs[overlap])
        is_lost = np.isin(np.arange(len(data)), trial[leaves])
        if is_lost.mean() > 0.5:
            raise DecodekitError(
                f"the file stores spikes trial by trial, and a window of {n_bins * bin:g} seconds "
                f"reaches into another's in {is_lost.sum()} of {len(data)} trials; shorten it",
                key="window",
            )
        stays = ~is_lost[trial]
        trial, overlap, is_later = trial[stays], overlap[stays], is_later[stays]
        spans, doubt = (lows[overlap], highs[overlap]), np.zeros(len(data))
        for channel, train in enumerate(trains if len(trial) else []):
            earlier, later, doubtful = (
                count_spikes(spikes, starts[trial], bin, n_bins, spans)
                for spikes in self._parted(train)
            )
            np.subtract.at(data[:, channel], trial, np.where(is_later[:, None], earlier, later))
            np.add.at(doubt, trial, doubtful.sum(axis=1))
        return is_lost | (doubt > MOST_DOUBT * data.sum(axis=(1, 2)))

    def _parted(self, train: np.ndarray) -> list[np.ndarray]:
        """The spikes around overlaps: the earlier trials', the later ones', and those in doubt.

        Where the train steps back, the step parts them. Elsewhere nothing tells whose a spike
        in the overlap is, so they go to the two trials in turn, which keeps the rates right.
        """
        overlap = np.searchsorted(self.lows - self.margin, train, "right") - 1
        is_near = (overlap >= 0) & (train <= self.highs[overlap] + self.margin)
        times, overlap = train[is_near], overlap[is_near]
        lows, highs = self.lows[overlap], self.highs[overlap]
        steps = steps_back(times)
        steps = steps[overlap[steps] == overlap[steps - 1]]
        step_of = np.full(len(self.lows), -1)
        step_of[overlap[steps]] = steps
        has_step = step_of[overlap] >= 0
        is_past_step = np.arange(len(times)) >= step_of[overlap]
        is_later = np.where(has_step, is_past_step, times > highs)
        is_doubtful = ~has_step & (lows <= times) & (times <= highs)
        is_later[is_doubtful] = np.flatnonzero(is_near)[is_doubtful] % 2
        return [np.sort(times[part]) for part in (~is_later, is_later, is_doubtful)]


def _crossings(train: np.ndarray) -> np.ndarray:
    """A row for each step back: the span that the sorted runs on its two sides both cover, and
    whether each of them has several spikes there."""
    steps = steps_back(train)
    firsts, lasts = np.r_[0, steps], np.r_[steps, len(train)] - 1
    low = np.maximum(train[firsts[:-1]], train[steps])
    high = np.minimum(train[steps - 1], train[lasts[1:]])
    several = (train[steps - 2] >= low) & (train.take(steps + 1, mode="clip") <= high)
    return np.column_stack([low, high, several])[low < high]
