"""DeepFilter: multi-kernel linear and non-linear convolutions."""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from decodekit import Size, plugin
from decodekit.plugins.denoisers._series import SeriesDenoiser, zeroed


@plugin
class DeepFilter(SeriesDenoiser):
    """Six modules of parallel convolutions, adapted to learn from the class means.

    width: the filters of the first two modules; each later pair has half as many. 64 in the paper.
    """

    width: PositiveInt = 16
    epochs: PositiveInt = 4
    lr: PositiveFloat = 1e-3

    citation = "Romero, Pinol and Vazquez-Seisdedos 2021"

    def n_weights(self, size: Size) -> int:
        return 32 * self.width**2

    def n_activations(self, size: Size) -> int:
        return 20 * self.width * size.bins

    def build(self) -> nn.Module:
        return FilterStack(self.width)


class MultiKernel(nn.Module):
    """For each kernel size, a linear and a rectified branch."""

    def __init__(self, inputs: int, width: int, kernels: tuple[int, ...], dilation: int) -> None:
        super().__init__()
        filters = 2 * max(1, width // (2 * len(kernels)))
        self.outputs = filters * len(kernels)
        self.branches = nn.ModuleList(
            nn.Conv1d(inputs, filters, size, padding="same", dilation=dilation) for size in kernels
        )
        self.norm = nn.BatchNorm1d(self.outputs)

    def forward(self, features: Tensor) -> Tensor:
        joined = torch.cat([branch(features) for branch in self.branches], dim=1)
        return self.norm(torch.cat([joined[:, ::2], joined[:, 1::2].relu()], dim=1))


class FilterStack(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        inputs = 1
        for filters in (width, width // 2, width // 4):
            plain = MultiKernel(inputs, filters, (3, 5, 9, 15), dilation=1)
            dilated = MultiKernel(plain.outputs, filters, (5, 9, 15), dilation=3)
            self.layers.extend([plain, dilated])
            inputs = dilated.outputs
        self.layers.append(zeroed(nn.Conv1d(inputs, 1, 9, padding="same")))

    def forward(self, series: Tensor) -> Tensor:
        return series + self.layers(series[:, None])[:, 0]
