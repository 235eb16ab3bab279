"""TimesNet: 2-D convolutions on time folded by its strongest periods."""

from typing import ClassVar

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from decodekit import Size, plugin
from decodekit.plugins._classifier import FIRST_WEIGHTS, NetworkDecoder, flat_head
from decodekit.plugins._network import Share


class Inception(nn.Module):
    """The mean of square convolutions of sizes 1, 3, 5 and so on."""

    def __init__(self, width: int, kernels: int) -> None:
        super().__init__()
        self.weights = nn.ParameterList(
            nn.init.kaiming_normal_(torch.empty(width, width, size, size))
            for size in range(1, 2 * kernels, 2)
        )
        self.bias = nn.Parameter(torch.zeros(width))

    def kernel(self) -> Tensor:
        """The one kernel that has the same effect."""
        margins = reversed(range(len(self.weights)))
        padded = [functional.pad(w, [m] * 4) for w, m in zip(self.weights, margins, strict=True)]
        return torch.stack(padded).mean(0)


class TimesBlock(nn.Module):
    """Adds to trials x time x features what convolutions find at each trial's own periods."""

    def __init__(self, width: int, periods: int, kernels: int) -> None:
        super().__init__()
        self.periods = periods
        self.first, self.second = Inception(width, kernels), Inception(width, kernels)

    def forward(self, x: Tensor) -> Tensor:
        _, n_bins, width = x.shape
        if n_bins == 1:
            return x
        amplitudes = torch.fft.rfft(x, dim=1)[:, 1:].abs().mean(2)
        strongest, frequencies = amplitudes.topk(min(self.periods, amplitudes.shape[1]))
        periods, shares = n_bins // (frequencies + 1), strongest.softmax(1)
        first, second = self.first.kernel(), self.second.kernel()
        result = x.clone()
        for period in periods.unique().tolist():
            chosen = periods == period
            trials = chosen.any(1).nonzero()[:, 0]
            padded = functional.pad(x[trials], (0, 0, 0, -n_bins % period))
            image = padded.view(len(trials), -1, period, width).permute(0, 3, 1, 2)
            image = functional.gelu(_convolve(image, first, self.first.bias))
            found = _convolve(image, second, self.second.bias).flatten(2)[:, :, :n_bins].mT
            result.index_add_(0, trials, found * (shares * chosen).sum(1)[trials, None, None])
        return result


def _convolve(image: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """A same-padded convolution, without the taps that would meet only padding."""
    centre = kernel.shape[2] // 2
    reach = [min(centre, size - 1) for size in image.shape[2:]]
    rows, columns = (slice(centre - r, centre + r + 1) for r in reach)
    return functional.conv2d(image, kernel[:, :, rows, columns], bias, padding=reach)


class TimesNetModule(nn.Module):
    """Embeds each bin with its position; one layer norm follows every block."""

    def __init__(self, n_channels: int, width: int, blocks: nn.ModuleList, head: nn.Module) -> None:
        super().__init__()
        self.embedding = nn.Conv1d(
            n_channels, width, 3, padding=1, padding_mode="circular", bias=False
        )
        self.embedding.weight.data *= FIRST_WEIGHTS
        self.blocks, self.norm, self.head = blocks, nn.LayerNorm(width), head

    def forward(self, x: Tensor) -> Tensor:
        frames = self.embedding(x).mT
        times, features = (torch.arange(size, device=x.device) for size in frames.shape[1:])
        angles = times[:, None] / 10000 ** (features // 2 * 2 / len(features))
        frames = frames + torch.where(features % 2 == 0, angles.sin(), angles.cos())
        for block in self.blocks:
            frames = self.norm(block(frames))
        return self.head(frames)


@plugin
class TimesNet(NetworkDecoder):
    """Convolutions within and across the cycles of each trial's strongest periods.

    The original picks periods from the batch's average; here each trial picks its own, so that
    a prediction does not depend on other trials.

    width: features of each bin.
    layers: blocks.
    periods: how many of its strongest frequencies each trial is folded by.
    kernels: convolutions in an inception layer, of sizes 1, 3, 5 and so on.
    dropout: the share of features dropped before the last layer.
    """

    citation: ClassVar[str] = "Wu et al. 2023"
    largest_gradient: ClassVar[float] = 4.0

    epochs: PositiveInt = 30
    lr: PositiveFloat = 3e-3
    patience: PositiveInt = 5
    width: PositiveInt = 32
    layers: PositiveInt = 1
    periods: PositiveInt = 3
    kernels: PositiveInt = 3
    dropout: Share = 0.5

    def n_weights(self, size: Size) -> int:
        return self.width * (3 * size.channels + 3 * self.layers * self.width * self.kernels**3)

    def n_activations(self, size: Size) -> int:
        return 3 * size.features + 12 * self.layers * self.periods * self.width * size.bins

    def build(self) -> nn.Module:
        n_channels, n_bins = self.input_shape_
        blocks = (TimesBlock(self.width, self.periods, self.kernels) for _ in range(self.layers))
        head = flat_head(n_bins * self.width, self.n_classes_, self.dropout)
        return TimesNetModule(n_channels, self.width, nn.ModuleList(blocks), head)
