"""Decoding by tuning curves."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat
from scipy.ndimage import gaussian_filter
from scipy.sparse import csr_array

from decodekit import (
    DecodekitError,
    History,
    Info,
    Regressor,
    Series,
    SeriesDecoder,
    Size,
    Unsuitable,
    WindowTracker,
    plugin,
)
from decodekit.plugins.decoders._choices import choices_table
from decodekit.tools import Cells

USUAL_PLACES = {1: 40, 2: 16, 3: 8}  # along each output, by their number
MOST_PLACES = 10_000
LENGTHS = (1, 2, 3, 5, 8, 12, 20, 32, 50)  # of the histories that are tried, in bins
TRIAL_BINS = 1000  # on which they are
LEAST_RATE = 1e-12
LEAST_LOG = -60  # below this, exp is slow and changes nothing


@plugin
class TuningCurves(Regressor):
    """Bayes' rule on each channel's tuning curve, with the channels taken to be independent.

    places: cells of the grid along each output; by default 40, or 16 for two and 8 for three.
    smoothing: the SD of the Gaussian that smooths the curves, in cells.
    shrinkage: each cell counts this many further samples of the channel's mean, so that one spike
        cannot rule a place out.
    noise: by default `poisson` for counts, and otherwise `gaussian`.
    prior: `occupancy` is the time spent in each cell in training; `uniform` is flat over those.
    estimate: the posterior's `mean`, which has the least squared error, or its `mode`.
    """

    citation = "Zhang, Ginzburg, McNaughton and Sejnowski 1998, J Neurophysiol 79:1017"

    places: Annotated[int, Field(ge=2, le=1000)] | None = None
    smoothing: NonNegativeFloat = 1.0
    shrinkage: NonNegativeFloat = 0.5
    noise: Literal["auto", "poisson", "gaussian"] = "auto"
    prior: Literal["occupancy", "uniform"] = "occupancy"
    estimate: Literal["mean", "mode"] = "mean"

    def check(self, info: Info) -> None:
        super().check(info)
        self._places_along(info.n_outputs)
        if self.noise == "poisson" and info.signed:
            raise Unsuitable("Poisson noise needs non-negative input, but its input is signed")

    def fit_points(self, X: Any, points: np.ndarray, info: Info) -> None:
        totals = X.sum(axis=2, dtype=float)
        are_counts = info.kind == "counts" if info.kind else totals.min() >= 0 and not (X % 1).any()
        self.fit_curves([totals], points, totals.mean(axis=0), are_counts=are_counts)

    def predict_points(self, X: Any) -> np.ndarray:
        return self.decided(self.log_likelihoods(X.sum(axis=2) - self.mean_, 1))[0]

    def fit_curves(
        self,
        chunks: Iterable[np.ndarray],
        points: np.ndarray,
        mean: np.ndarray,
        *,
        are_counts: bool,
    ) -> None:
        """`chunks` are samples x channels, which together follow `points`."""
        cells = self._cells(self.values_of(points))
        sizes, shape, done = cells.sizes, cells.shape, 0
        sums, squares = np.zeros((len(sizes), len(mean))), np.zeros(len(mean))
        for X in chunks:
            own, done = cells.of_rows[done : done + len(X)], done + len(X)
            members = csr_array((np.ones(len(X)), own, np.arange(len(X) + 1)), (len(X), len(sizes)))
            centred = X - mean
            sums += members.T @ centred
            squares += np.einsum("tc,tc->c", centred, centred)
        visited = sizes > 0
        weights = self._smoothed(sizes[:, None], shape)[visited] + self.shrinkage
        curves = self._smoothed(sums, shape)[visited] / weights  # less each channel's mean

        # Under either noise, the log likelihood is linear in the activity.
        if self.noise == "poisson" or (self.noise == "auto" and are_counts):
            if mean.min() < 0:
                raise DecodekitError("Poisson noise needs non-negative input")
            rates = (curves + mean).clip(min=0)
            logs = np.log(rates + LEAST_RATE)
            self.slopes_ = (logs - logs.mean(axis=0)).T
            self.levels_ = mean @ self.slopes_ - rates.sum(axis=1)
        else:
            fitted = (curves * (2 * sums[visited] - sizes[visited, None] * curves)).sum(axis=0)
            variance = np.maximum(squares - fitted, 1e-6 * squares) / len(points)
            is_live = variance > (1e-12 * mean) ** 2
            self.slopes_ = (curves / np.where(is_live, variance, np.inf)).T
            self.levels_ = -(curves * self.slopes_.T).sum(axis=1) / 2
        self.log_prior_ = np.log(sizes[visited]) * (self.prior == "occupancy")
        self.mean_, self.places_ = mean, self.points_of(cells.centres[visited])

    def log_likelihoods(self, centred_sums: np.ndarray, n_samples: Any) -> np.ndarray:
        return centred_sums @ self.slopes_ + n_samples * self.levels_

    def decided(self, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The estimates and the posteriors, from log likelihoods, which are overwritten."""
        logs += self.log_prior_
        logs -= logs.max(axis=-1, keepdims=True)
        posterior = np.exp(logs.astype(np.float32).clip(min=LEAST_LOG))
        posterior /= posterior.sum(axis=-1, keepdims=True)
        if self.estimate == "mode":
            return self.places_[logs.argmax(axis=-1)], posterior
        return posterior @ self.places_.astype(np.float32), posterior

    def _cells(self, values: np.ndarray) -> Cells:
        count = self._places_along(max(1, int(np.count_nonzero(np.ptp(values, axis=0)))))
        return Cells(values, count, self.space_["period"])

    def _places_along(self, n_outputs: int) -> int:
        count = self.places or USUAL_PLACES.get(n_outputs, MOST_PLACES)
        if count**n_outputs > MOST_PLACES:
            raise Unsuitable(
                f"a grid over {n_outputs} outputs would have more than {MOST_PLACES:,} cells; "
                "give fewer `places`, or decode fewer outputs at once"
            )
        return count

    def _smoothed(self, by_cell: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        # An output with few values has a wider cell for each.
        usual = self._places_along(max(1, sum(count > 1 for count in shape)))
        sds = [self.smoothing * count / usual * (count > 1) for count in shape]
        mode = "wrap" if self.space_["period"] else "constant"
        grid = gaussian_filter(by_cell.reshape(*shape, -1).astype(float), [*sds, 0], mode=mode)
        return grid.reshape(by_cell.shape)


class BayesTracker:
    """Sums the latest bins, and counts them too: a segment's first estimates have fewer."""

    def __init__(self, decoder: "Bayes", lanes: int) -> None:
        self.decoder, rest = decoder, np.zeros(len(decoder.mean_) + 1)
        self.sums = WindowTracker(lambda bins: bins.sum(axis=-1), rest, decoder.length_, lanes)

    def push(self, X: np.ndarray) -> np.ndarray:
        decoder = self.decoder
        sums = self.sums.push(np.dstack([X - decoder.mean_, np.ones(X.shape[:2])]))
        logs = decoder.log_likelihoods(sums[..., :-1], sums[..., -1:])
        estimates, self.posterior = decoder.decided(logs)
        return estimates


@plugin
class Bayes(History, SeriesDecoder, TuningCurves):
    """Bayes' rule on tuning curves, for the activity of the latest bins or of a trial.

    It has no dynamics, and takes the channels to be independent.

    history: for a series, the seconds of activity that end with each bin. By default, whichever
        of 1 to 50 bins decodes the training bins best.
    """

    gives_posteriors = threadsafe = True

    def regressor(self, target: str) -> Regressor:
        own = {name: getattr(self, name) for name in TuningCurves.__annotations__}
        return self if target == "series" else TuningCurves(**own)

    def memory(self, size: Size) -> int:
        return 10**5 * (size.channels + 1000) + 100 * size.trials

    def fit_series(self, series: Series) -> None:
        chunks, points = (X for _, X in series.chunks()), series.points[series.rows]
        self.fit_curves(chunks, points, series.moments[0], are_counts=series.are_counts)
        self.length_ = self._best_length(series) if self.history is None else self.window(self.bin_)

    def tracker(self, lanes: int) -> BayesTracker:
        return BayesTracker(self, lanes)

    def tables(self) -> dict[str, dict[str, Any]]:
        return choices_table({"bins in the window": self.length_})

    def _best_length(self, series: Series) -> int:
        """A longer window has more spikes, but more of them are about places that were left."""
        rows = series.rows[:: -(-len(series.rows) // TRIAL_BINS)]
        sums, counts = np.zeros((len(rows), len(self.mean_))), np.zeros((len(rows), 1))
        errors: dict[int, float] = {}
        done = 0
        for length in (self.delay_ + past for past in LENGTHS):
            for lag in range(done, length):
                is_known = series.ages[rows, None] >= lag
                sums += is_known * (series.activity[(rows - lag).clip(min=0)] - self.mean_)
                counts += is_known
            estimates, done = self.decided(self.log_likelihoods(sums, counts))[0], length
            errors[length] = float(((estimates - series.points[rows]) ** 2).sum())
            if errors[length] > 1.05 * min(errors.values()):
                break
        return min(errors, key=errors.__getitem__)
