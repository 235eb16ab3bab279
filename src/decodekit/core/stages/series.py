"""The contract of decoders that follow a series through time.

`predict` and a stream are the same `Tracker`, fed in larger or smaller pieces. A tracker sees no
later bin and no target, so every such decoder is causal.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, ClassVar, Protocol, Self

import numpy as np
from pydantic import Field

from decodekit.core.basics.parameters import plugin
from decodekit.core.basics.units import BIN_TOLERANCE, Duration, Seconds
from decodekit.core.data.cutting import kind_of
from decodekit.core.data.info import Info
from decodekit.core.data.view import TrialView
from decodekit.core.stages.regressors import Regressor, checked_target
from decodekit.errors import DecodekitError, Unsuitable
from decodekit.numerics.runs import run_lengths

CHUNK_BINS = 2048  # in one push, over all lanes
MOST_LANES = 256
USUAL_HISTORY, LONGEST_WINDOW = 10, 1000  # bins
# A test stretch is entered with at least this much activity behind it, in bins and in seconds.
RUN_UP_BINS, RUN_UP_SECONDS = 100, 10.0
FEWEST_BINS = 10


@dataclass(eq=False)
class Series:
    """What a series decoder learns from.

    activity: time x channels, in its stored type, and perhaps on disk.
    points: time x dimensions; NaN in the bins that may serve only as the history of others.
    starts: the first bin of each segment. Nothing passes from one segment to the next.
    shared: for products of the activity alone. Fits that differ only in `points` get the same one.
    """

    activity: np.ndarray
    points: np.ndarray
    starts: np.ndarray
    info: Info
    shared: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def rows(self) -> np.ndarray:
        """The bins to learn from."""
        return np.flatnonzero(~np.isnan(self.points[:, 0]))

    @cached_property
    def ages(self) -> np.ndarray:
        """How many bins of its own segment lie before each bin."""
        return _ages(self.starts, len(self.activity))

    def chunks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The bins to learn from, a few at a time, each with their activity as floats."""
        for first in range(0, len(self.rows), CHUNK_BINS):
            rows = self.rows[first : first + CHUNK_BINS]
            yield rows, np.ascontiguousarray(self.activity[rows], float)

    @property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each channel's mean and 1 / SD in the bins to learn from; the latter 0 if constant."""
        if "moments" not in self.shared:
            # Subtracting a bin first keeps the sums accurate, and a constant exactly zero.
            origin = self.activity[self.rows[0]].astype(float)
            sums = np.zeros((2, len(origin)))
            for _, X in self.chunks():
                X -= origin
                sums += X.sum(axis=0), np.einsum("tc,tc->c", X, X)
            offset, squares = sums / len(self.rows)
            sd = np.sqrt((squares - offset**2).clip(min=0))
            self.shared["moments"] = origin + offset, 1 / np.where(sd > 0, sd, np.inf)
        return self.shared["moments"]

    @property
    def are_counts(self) -> bool:
        return (self.info.kind or kind_of(X for _, X in self.chunks())) == "counts"


class Tracker(Protocol):
    """The running state of a fitted decoder, in several independent lanes."""

    def push(self, X: np.ndarray) -> np.ndarray:
        """The next lanes x time x channels, as float32, to lanes x time x dimensions."""


@plugin
class Lookahead:
    """For decoders that can follow a series.

    lookahead: for a series, how many seconds of later activity each estimate may use.
    """

    lookahead: Annotated[Seconds, Field(ge=0)] = 0.0


@plugin
class History(Lookahead):
    """For decoders that read a series through a moving window.

    history: for a series, the seconds of activity that end with each bin; by default 10 bins.
    """

    history: Annotated[Seconds, Field(ge=0)] | None = None


@plugin
class SeriesDecoder(Lookahead, Regressor):
    """Decodes a target in every bin. Write `fit_series` and `tracker`.

    As an estimator it takes time x channels, and a target in which NaN marks bins to pass over.

    bin: the bin width in seconds; needed only for other times outside a run.
    """

    bin: Duration | None = None

    reads_lazily = True
    # Its time goes to NumPy and it draws on no global random state, so folds may run in threads.
    threadsafe: ClassVar[bool] = False
    # After each push its tracker has `posterior`, lanes x time x states, over the points `places_`.
    gives_posteriors: ClassVar[bool] = False

    def fit_series(self, series: Series) -> None:
        raise NotImplementedError

    def tracker(self, lanes: int) -> Tracker:
        """As at the start of a segment."""
        raise NotImplementedError

    def check(self, info: Info) -> None:
        super().check(info)
        if (self.lookahead or getattr(self, "history", None)) and not (info.bin or self.bin):
            raise Unsuitable("times are in seconds, so the bin width is needed: give `bin`")
        if (length := self.window(info.bin or self.bin)) > LONGEST_WINDOW:
            raise Unsuitable(
                f"`history` and `lookahead` span {length:,} bins, and the limit is "
                f"{LONGEST_WINDOW:,}; they are in seconds"
            )

    def fit(self, X: Any, y: Any, info: Any = None, shared: dict | None = None) -> Self:
        self.bin_ = info.bin or self.bin
        self.delay_ = self.n_bins(self.lookahead, self.bin_)
        starts = np.zeros(1, int) if info.starts is None else info.starts
        # To look ahead is to learn an earlier bin's target, and to report it late.
        points = np.roll(self._points_to_learn(y, info), self.delay_, axis=0)
        points[_ages(starts, len(points)) < self.delay_] = np.nan
        series = Series(_activity(X), points, starts, info, {} if shared is None else shared)
        if len(series.rows) < FEWEST_BINS:
            cause = "; is `lookahead` longer than the segments?" * bool(self.delay_)
            raise DecodekitError(f"only {len(series.rows)} samples are left to learn from{cause}")
        self.fit_series(series)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._shaped(self.follow(X, np.zeros(1, int)))

    def follow(self, X: Any, starts: np.ndarray) -> np.ndarray:
        """Time x outputs, for segments that begin at `starts`."""
        return self.values_of(self._tracked(X, starts, posterior=False))

    def posteriors(self, X: Any, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Time x states of probabilities, and the value of each state, states x outputs."""
        return self._tracked(X, starts, posterior=True), self.values_of(vars(self)["places_"])

    @staticmethod
    def n_bins(seconds: float, bin: float | None) -> int:
        """The whole bins in this time. Rounding up could look further ahead than was allowed."""
        return int(seconds / bin + BIN_TOLERANCE) if bin else 0

    def window(self, bin: float | None, usual: int = USUAL_HISTORY) -> int:
        """How many bins its `history` and `lookahead` span."""
        history = getattr(self, "history", None)
        past = usual if history is None else max(1, self.n_bins(history, bin))
        return past + self.n_bins(self.lookahead, bin)

    @property
    def run_up(self) -> int:
        """How many bins before a test stretch a tracker starts."""
        return max(RUN_UP_BINS, self.n_bins(RUN_UP_SECONDS, self.bin_), self.window(self.bin_))

    def _tracked(self, X: Any, starts: np.ndarray, *, posterior: bool) -> np.ndarray:
        X = _activity(self._checked(X))
        lengths, found = run_lengths(starts, len(X)), None
        for lanes in _alike(lengths):
            tracker: Any = self.tracker(len(lanes))
            ends, step = lengths[lanes, None], CHUNK_BINS // len(lanes)
            for first in range(0, ends.max(), step):
                ages = np.arange(first, min(first + step, ends.max()))
                rows = starts[lanes, None] + np.minimum(ages, ends - 1)
                output = tracker.push(np.ascontiguousarray(X[rows], np.float32))
                output = tracker.posterior if posterior else output
                found = (
                    np.empty((len(X), output.shape[2]), output.dtype) if found is None else found
                )
                found[rows[ages < ends]] = output[ages < ends]
        assert found is not None
        # At a segment's end nothing lies ahead, so its last estimate stands.
        lasts = (starts + lengths - 1).repeat(lengths)
        return found[np.minimum(np.arange(len(X)) + self.delay_, lasts)] if self.delay_ else found

    def _checked_labels(self, y: Any, n_trials: int) -> np.ndarray:
        y = checked_target(y, n_trials).copy()
        y[~np.isfinite(y.reshape(len(y), -1)).all(axis=1)] = np.nan
        if np.isnan(y).all():
            raise DecodekitError("the target is NaN in every bin")
        return y


def _activity(X: Any) -> np.ndarray:
    if X.shape[2] != 1:
        raise DecodekitError(f"a series is time x channels, but this has shape {X.shape}")
    return (X.stored() if isinstance(X, TrialView) else X)[:, :, 0]


def _ages(starts: np.ndarray, n_bins: int) -> np.ndarray:
    return np.arange(n_bins) - starts.repeat(run_lengths(starts, n_bins))


def _alike(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Segments that can run side by side, none under half as long as the longest among them."""
    waiting = np.argsort(-lengths, kind="stable")
    while len(waiting):
        count = min(MOST_LANES, np.count_nonzero(2 * lengths[waiting] >= lengths[waiting[0]]))
        yield waiting[:count]
        waiting = waiting[count:]
