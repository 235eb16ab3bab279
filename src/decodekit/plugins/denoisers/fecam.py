"""FECAM: attention computed from a time course's cosine spectrum."""

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor, nn

from decodekit import Size, plugin
from decodekit.plugins.denoisers._series import SeriesDenoiser, zeroed


@plugin
class Fecam(SeriesDenoiser):
    """Frequency-enhanced attention and a linear layer, adapted to learn from the class means."""

    citation = "Jiang et al. 2023"

    def n_weights(self, size: Size) -> int:
        return 6 * size.bins**2

    def n_activations(self, size: Size) -> int:
        return 12 * size.bins

    def build(self) -> nn.Module:
        return FrequencyAttention(self.input_shape_[1])


class FrequencyAttention(nn.Module):
    def __init__(self, n_bins: int) -> None:
        super().__init__()
        self.cosines = nn.Buffer(
            torch.from_numpy(dct(np.eye(n_bins), norm="ortho")).float(), persistent=False
        )
        self.gate = nn.Sequential(
            nn.Linear(n_bins, 2 * n_bins, bias=False),
            nn.ReLU(),
            nn.Linear(2 * n_bins, n_bins, bias=False),
            nn.Sigmoid(),
        )
        self.output = zeroed(nn.Linear(n_bins, n_bins))

    def forward(self, series: Tensor) -> Tensor:
        return series + self.output(2 * self.gate(series @ self.cosines) * series)
