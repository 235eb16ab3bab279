"""The temporal convolutional network of Hadorn et al."""

from typing import ClassVar

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from decodekit import Size, plugin
from decodekit.plugins._network import Share
from decodekit.plugins._network_regressor import RegressingNetwork
from decodekit.plugins._numerics.temporal import ThreeTaps
from decodekit.plugins._precision import MixedPrecision
from decodekit.plugins.decoders._cnn_stream import CnnStream


class CnnModule(nn.Module):
    """Layers of convolution, ReLU and batch norm; then the mean over time and a linear map."""

    def __init__(
        self, n_channels: int, n_classes: int, width: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        inputs = [n_channels] + [width] * (layers - 1)
        self.convolutions = nn.ModuleList(nn.Conv1d(n, width, 3, padding=1) for n in inputs)
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in inputs)
        self.dropout = nn.Dropout(dropout)
        self.readout = nn.Linear(width, n_classes)

    def forward(self, x: Tensor) -> Tensor:
        frames = x.mT
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            weight, bias = (p.to(x.dtype) for p in convolution.parameters())
            if frames.is_contiguous():  # as a channels-last image, it needs no reordering
                image = frames[:, None].permute(0, 3, 1, 2)
                image = functional.conv2d(image, weight[:, :, None], bias, padding=(0, 1))
                frames = image.permute(0, 2, 3, 1).flatten(1, 2)
            else:
                frames = ThreeTaps.apply(frames, weight).add_(bias)
            frames = norm(frames.relu().flatten(0, 1)).view(frames.shape)
        return self.readout(self.dropout(frames.sum(1).float() / x.shape[2]))


@plugin
class Cnn(MixedPrecision, RegressingNetwork):
    """Convolutions over time, averaged over the window.

    width: filters in each layer.
    layers: convolutions, each three bins wide.
    dropout: the share of features dropped before the last layer.
    """

    citation: ClassVar[str] = "Hadorn et al. 2022"
    # A stream scales each frame once, wherever in the window it comes to lie.
    centres_each_bin: ClassVar[bool] = False
    streams = True

    lr: PositiveFloat = 5e-3
    width: PositiveInt = 32
    layers: PositiveInt = 3
    dropout: Share = 0.5

    def n_weights(self, size: Size) -> int:
        return 3 * self.width * (size.channels + self.layers * self.width)

    def n_activations(self, size: Size) -> int:
        return 3 * size.features + 8 * self.layers * self.width * size.bins

    def build(self) -> CnnModule:
        n_channels = self.input_shape_[0]
        return CnnModule(n_channels, self.n_classes_, self.width, self.layers, self.dropout)

    def stream(self) -> CnnStream:
        """Class scores of a moving window, from its new frames and its two edges alone."""
        return CnnStream(self.module_, self.mean_, self.gain_, self.input_shape_[1])
