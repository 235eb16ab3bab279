"""The Kalman filter."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.linalg import cho_factor, cho_solve

from decodekit import Series, SeriesDecoder, Size, plugin

JITTER = 1e-6  # of z-scored channels, so that copies of a channel and silent ones do no harm
BINS_PER_CHANNEL = 10  # with fewer, the noise covariance is shrunk towards its diagonal
SETTLED = 1e-6  # the relative change of the covariance in one step


class KalmanTracker:
    """In information form, so that no step handles a matrix of channels x channels."""

    def __init__(self, decoder: "Kalman", lanes: int) -> None:
        self.decoder, self.is_settled = decoder, False
        self.state = np.zeros((lanes, len(decoder.dynamics_)))
        self.doubt = decoder.spread_  # the covariance of the state, before the next bin is seen

    def push(self, X: np.ndarray) -> np.ndarray:
        states = (X - self.decoder.mean_) @ self.decoder.evidence_
        first = 0
        while first < states.shape[1] and not self.is_settled:
            self._update_gain()
            states[:, first] = self.state = self.state @ self.carry + states[:, first] @ self.gain
            first += 1
        if first < states.shape[1]:
            states[:, first:] = self._with_settled_gain(states[:, first:])
        return states[:, :, : self.decoder.n_dims_]

    def _update_gain(self) -> None:
        model, identity = self.decoder, np.eye(len(self.doubt))
        self.gain = np.linalg.solve(identity + self.doubt @ model.information_, self.doubt)
        self.carry = model.dynamics_ @ (identity - model.information_ @ self.gain)
        doubt = model.dynamics_.T @ self.gain @ model.dynamics_ + model.process_noise_
        self.is_settled = abs(doubt - self.doubt).max() <= SETTLED * abs(doubt).max()
        self.doubt = doubt

    def _with_settled_gain(self, evidence: np.ndarray) -> np.ndarray:
        """The same recursion for all bins at once: each pass doubles the reach of the sums."""
        states, carry, reach = evidence @ self.gain, self.carry, 1
        states[:, 0] += self.state @ carry
        while reach < states.shape[1]:
            states[:, reach:] += states[:, :-reach] @ carry
            carry, reach = carry @ carry, 2 * reach
        self.state = states[:, -1].copy()
        return states


@plugin
class Kalman(SeriesDecoder):
    """The Kalman filter: linear dynamics and linear tuning, both fitted by least squares.

    Each segment starts from the mean and spread of the training targets, never from a true value.

    derivatives: the state also holds this many of the target's derivatives, such as the velocity.
    process_noise: scales the fitted noise of the dynamics. Less gives a smoother estimate.
    clip: keep predictions within the range of the training targets.
    """

    citation = "Wu et al. 2003, Adv Neural Inf Process Syst 15"

    derivatives: Annotated[int, Field(ge=0, le=2)] = 1
    process_noise: PositiveFloat = 1.0
    clip: bool = True

    threadsafe = True

    def memory(self, size: Size) -> int:
        return 40 * size.channels**2 + 40_000 * size.channels + 200 * size.trials * size.classes

    def fit_series(self, series: Series) -> None:
        self.n_dims_, states = series.points.shape[1], self._states(series)
        known = states[series.rows]
        self.spread_ = known.T @ known / len(known)
        follows = np.flatnonzero((np.diff(series.rows) == 1) & (series.ages[series.rows[1:]] > 0))
        before, after = known[follows], known[follows + 1]
        self.dynamics_, self.process_noise_ = np.zeros_like(self.spread_), self.spread_
        if len(follows) > 2 * known.shape[1]:  # otherwise each bin stands alone
            self.dynamics_ = np.linalg.lstsq(before, after)[0]
            surprises = after - before @ self.dynamics_
            self.process_noise_ = self.process_noise * surprises.T @ surprises / len(follows)

        self.mean_, gain = series.moments
        products, gram = np.zeros((known.shape[1], len(gain))), np.zeros((len(gain), len(gain)))
        for rows, X in series.chunks():
            Z = (X - self.mean_) * gain
            products += states[rows].T @ Z / len(known)
            gram += Z.T @ Z / len(known)
        tuning = np.linalg.lstsq(self.spread_, products)[0]
        noise = gram - products.T @ tuning
        shrinkage = max(0.0, 1 - len(known) / (BINS_PER_CHANNEL * len(gain)))
        noise = (1 - shrinkage) * noise + np.diag(shrinkage * noise.diagonal() + JITTER)
        evidence = cho_solve(cho_factor(noise), tuning.T)
        self.evidence_, self.information_ = evidence * gain[:, None], tuning @ evidence

    def tracker(self, lanes: int) -> KalmanTracker:
        return KalmanTracker(self, lanes)

    def _states(self, series: Series) -> np.ndarray:
        """The points and their changes, centred. A change that is not known counts as none."""
        parts = [series.points]
        for _ in range(self.derivatives):
            change = np.diff(parts[-1], axis=0, prepend=np.nan)
            parts.append(np.where(series.ages[:, None] > 0, change, np.nan))
        states = np.nan_to_num(np.hstack(parts))
        return states - states[series.rows].mean(axis=0)
