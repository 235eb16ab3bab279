"""Alignment of trials in time by one shift each."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt
from scipy import fft
from sklearn.utils import gen_batches

from decodekit import Denoiser, Size, plugin
from decodekit.tools import levelled

CHUNK_BYTES = 2**26  # of trials whose spectra are held at once
MaxShift = Annotated[float, Field(ge=0, le=0.5)]


@plugin
class ShiftWarp(Denoiser):
    """Shifts each trial in time to match one template, which is learnt without labels.

    All channels of a trial move together, by whole bins, and the edge value fills the gap.

    max_shift: the largest shift, as a share of the window.
    rounds: the most alternations between choosing shifts and updating the template.
    """

    citation: ClassVar[str] = "Williams et al. 2020"
    uses_labels: ClassVar[bool] = False
    needs_trials = True
    output_kind: ClassVar[Literal["same"]] = "same"

    max_shift: MaxShift = 0.1
    rounds: PositiveInt = 20

    gains_ = None  # the template is in their units

    def memory(self, size: Size) -> int:
        return 2 * size.bytes + 4 * min(size.bytes, CHUNK_BYTES)

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        self.gains_ = info.unit_gains(X)
        in_one_unit = levelled(X, self.gains_)
        self.template_ = in_one_unit.mean(axis=0, dtype=float)
        shifts = np.zeros(len(X), int)
        for _ in range(self.rounds):
            previous, shifts = shifts, self.shifts(X)
            if (shifts == previous).all():
                break
            self._update_template(in_one_unit, shifts)
        return self

    def transform(self, X: Any) -> np.ndarray:
        bins = (np.arange(X.shape[2]) + self.shifts(X)[:, None]).clip(0, X.shape[2] - 1)
        return np.take_along_axis(X, bins[:, None], axis=2)

    def shifts(self, X: np.ndarray) -> np.ndarray:
        """By how many bins each trial lags the template, in the least-squares sense."""
        n_bins = X.shape[2]
        most = int(self.max_shift * n_bins + 1e-9)
        level = self.template_.mean(axis=1, keepdims=True)
        padded = np.pad(self.template_ - level, ((0, 0), (most, most)), "edge")
        size = fft.next_fast_len(padded.shape[1], real=True)
        spectrum = fft.rfft(padded, size)
        lags = np.array(sorted(range(-most, most + 1), key=abs))  # a tie goes to the least shift
        energies = np.convolve((padded**2).sum(axis=0), np.ones(n_bins), "valid")[most - lags]

        def best(trials: np.ndarray) -> np.ndarray:
            cross = np.einsum("ncf,cf->nf", fft.rfft(trials - level, size).conj(), spectrum)
            return lags[(energies - 2 * fft.irfft(cross, size)[:, most - lags]).argmin(axis=1)]

        chunks = gen_batches(len(X), max(1, CHUNK_BYTES // X[0].nbytes))
        return np.concatenate([best(levelled(X[chunk], self.gains_)) for chunk in chunks])

    def _update_template(self, X: np.ndarray, shifts: np.ndarray) -> None:
        """Each bin of the template becomes the mean of the samples that it stands for."""
        n_bins = X.shape[2]
        sums, counts = np.zeros((n_bins, X.shape[1])), np.zeros(n_bins)
        for shift in np.unique(shifts):
            members = X[shifts == shift]
            bins = (np.arange(n_bins) - shift).clip(0, n_bins - 1)
            np.add.at(sums, bins, members.sum(axis=0, dtype=float).T)
            np.add.at(counts, bins, len(members))
        np.divide(sums.T, counts, out=self.template_, where=counts > 0)
