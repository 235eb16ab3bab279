"""TCDAE: a convolutional denoising autoencoder around a transformer encoder."""

from itertools import pairwise

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from decodekit import Size, plugin
from decodekit.plugins.denoisers._series import SeriesDenoiser, zeroed

KERNEL = 13
# Three strided convolutions shorten the time axis this many times.
REDUCTION = 8


@plugin
class Tcdae(SeriesDenoiser):
    """A gated convolutional autoencoder with a transformer, adapted to learn from the class means.

    width: the filters of the first convolution; the next two double it. 16 in the paper.
    layers: transformer blocks. 6 in the paper.
    """

    width: PositiveInt = 8
    layers: PositiveInt = 1
    epochs: PositiveInt = 4
    lr: PositiveFloat = 1e-3

    citation = "Chen et al. 2024"

    def n_weights(self, size: Size) -> int:
        return (600 + 100 * self.layers) * self.width**2

    def n_activations(self, size: Size) -> int:
        return (12 + 6 * self.layers) * self.width * size.bins

    def build(self) -> nn.Module:
        return Autoencoder(self.input_shape_[1], self.width, self.layers)


class Autoencoder(nn.Module):
    def __init__(self, n_bins: int, width: int, layers: int) -> None:
        super().__init__()
        self.padding = -n_bins % REDUCTION
        widths = (1, width, 2 * width, 4 * width)
        self.encoder = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(inputs, 2 * outputs, KERNEL, stride=2, padding=KERNEL // 2),
                nn.GLU(dim=1),
                nn.BatchNorm1d(outputs),
            )
            for inputs, outputs in pairwise(widths)
        )
        self.positions = nn.Parameter(torch.zeros((n_bins + self.padding) // REDUCTION, 4 * width))
        self.transformer = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    4 * width, 4, 4 * width, dropout=0.0, batch_first=True, norm_first=True
                )
                for _ in range(layers)
            )
        )
        self.decoder = nn.ModuleList(
            nn.Sequential(_widening(inputs, outputs, stride), nn.ELU())
            for inputs, outputs, stride in (
                (4 * width, 4 * width, 1),
                (4 * width, 2 * width, 2),
                (2 * width, width, 2),
            )
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(size) for size in widths[:0:-1])
        self.output = zeroed(_widening(width, 1, 2))

    def forward(self, series: Tensor) -> Tensor:
        features = nn.functional.pad(series[:, None], (0, self.padding))
        skips = []
        for encode in self.encoder:
            features = encode(features)
            skips.append(features)
        features = self.transformer(features.mT + self.positions).mT
        for decode, norm in zip(self.decoder, self.norms, strict=True):
            features = norm(decode(features) + skips.pop())
        return series + self.output(features)[:, 0, : series.shape[1]]


def _widening(inputs: int, outputs: int, stride: int) -> nn.ConvTranspose1d:
    return nn.ConvTranspose1d(inputs, outputs, KERNEL, stride, KERNEL // 2, stride - 1)
