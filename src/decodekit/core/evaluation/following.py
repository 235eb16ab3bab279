"""Takes a fitted series decoder through the test stretches of a fold."""

from typing import Any

import numpy as np

from decodekit.core.data.recording import Bins
from decodekit.core.data.view import TrialView
from decodekit.core.stages.series import SeriesDecoder
from decodekit.numerics.cells import Cells
from decodekit.numerics.runs import run_ends, run_starts, unbroken

POSTERIOR_BINS, POSTERIOR_CELLS = 600, 40  # of the excerpt that a run keeps


def followed(decoder: SeriesDecoder, X: Any, bins: Bins, test: np.ndarray) -> np.ndarray:
    """Its estimates for the sorted `test` bins of `X`, which is the whole recording."""
    activity, starts, positions = _with_run_up(decoder, X, bins, test)
    return decoder.follow(activity, starts)[positions]


def posterior_excerpt(
    decoder: SeriesDecoder, X: Any, bins: Bins, test: np.ndarray
) -> dict[str, np.ndarray]:
    """Columns for the first test bins: the probability of each range of each output."""
    test = test[:POSTERIOR_BINS]
    activity, starts, positions = _with_run_up(decoder, X, bins, test)
    probabilities, places = decoder.posteriors(activity, starts)
    parts = []
    for output, along in zip(bins.outputs, places.T, strict=True):
        cells = Cells(along[:, None], POSTERIOR_CELLS, bins.period)
        count = len(cells.sizes)
        members = cells.of_rows[:, None] == np.arange(count)
        rows = test.repeat(count)
        named = {name: column[rows] for name, column in bins.names.items()}
        named |= {"output": np.full(len(rows), output)}
        named |= {"value": np.tile(cells.axes[0], len(test))}
        parts.append(named | {"probability": (probabilities[positions] @ members).ravel()})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _with_run_up(
    decoder: SeriesDecoder, X: Any, bins: Bins, test: np.ndarray
) -> tuple[Any, np.ndarray, np.ndarray]:
    """The activity that the test bins need, its segments' starts, and where they lie in it."""
    first, last = (ends[test] for ends in run_ends(bins.segments))
    opened = np.bincount(np.maximum(test - decoder.run_up, first), minlength=len(bins) + 1)
    closed = np.bincount(np.minimum(test + decoder.delay_, last) + 1, minlength=len(bins) + 1)
    rows = np.flatnonzero(np.cumsum(opened - closed) > 0)
    activity = X.among(rows) if isinstance(X, TrialView) else X[rows]
    return activity, run_starts(unbroken(rows, bins.segments)), np.searchsorted(rows, test)
