"""The recurrent network of Hadorn et al."""

from typing import ClassVar

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from decodekit import Size, plugin
from decodekit.plugins._network import Share
from decodekit.plugins._network_regressor import RegressingNetwork
from decodekit.plugins._numerics.temporal import GruRecurrence
from decodekit.plugins._precision import MixedPrecision


class GruModule(nn.Module):
    """Bidirectional GRU layers; then the mean over time and a linear map."""

    def __init__(
        self, n_channels: int, n_classes: int, width: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.gru = nn.GRU(n_channels, width, layers, bidirectional=True)
        self.dropout = nn.Dropout(dropout)
        self.readout = nn.Linear(2 * width, n_classes)

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cpu and (self.training or x.dtype != torch.float32):
            states = self._unrolled(x)
        else:
            states = self.gru(x.permute(2, 0, 1))[0]
        return self.readout(self.dropout(states.sum(0).float() / x.shape[2]))

    def _unrolled(self, x: Tensor) -> Tensor:
        """What `self.gru` computes, with a faster gradient and in the type of `x`."""
        frames = x.mT
        for layer, directions in enumerate(zip(*[iter(self.gru.all_weights)] * 2, strict=True)):
            inputs, recurrent, input_bias, bias = (
                torch.stack(pair).to(x.dtype) for pair in zip(*directions, strict=True)
            )
            drive = functional.linear(
                frames.flatten(0, 1), inputs.flatten(0, 1), input_bias.flatten()
            ).unflatten(0, frames.shape[:2])
            ahead, back = (drive if layer else drive.transpose(0, 1)).chunk(2, -1)
            drive = torch.stack([ahead, back.flip(0)], 1)
            ahead, back = GruRecurrence.apply(drive, recurrent, bias).unbind(1)
            frames = torch.cat([ahead, back.flip(0)], -1)
        return frames


@plugin
class Gru(MixedPrecision, RegressingNetwork):
    """A bidirectional gated recurrent network, averaged over the window.

    The defaults give the paper's 1,482k parameters. Its text says `width: 256, layers: 4`.

    width: units in each direction of each layer.
    layers: recurrent layers.
    dropout: the share of features dropped before the last layer.
    """

    citation: ClassVar[str] = "Hadorn et al. 2022"
    largest_gradient: ClassVar[float] = 4.0

    epochs: PositiveInt = 30
    lr: PositiveFloat = 2e-3
    patience: PositiveInt = 5
    width: PositiveInt = 128
    layers: PositiveInt = 3
    dropout: Share = 0.6

    def n_weights(self, size: Size) -> int:
        return 6 * self.width * (size.channels + (3 * self.layers - 2) * self.width)

    def n_activations(self, size: Size) -> int:
        return 3 * size.features + 28 * self.layers * self.width * size.bins

    def build(self) -> GruModule:
        n_channels = self.input_shape_[0]
        return GruModule(n_channels, self.n_classes_, self.width, self.layers, self.dropout)
