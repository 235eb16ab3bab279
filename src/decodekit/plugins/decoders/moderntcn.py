"""ModernTCN: large depthwise kernels, with separate mixing of features and of channels."""

import math
from typing import ClassVar

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from decodekit import Size, plugin
from decodekit.plugins._classifier import NetworkDecoder, flat_head, time_embedding
from decodekit.plugins._network import Share

SMALL_KERNEL = 5
MOST_PATCHES = 8


class GroupedFeedForward(nn.Module):
    """A two-layer GELU network for each group, on groups x samples x size."""

    def __init__(self, groups: int, size: int, dropout: float) -> None:
        super().__init__()
        self.weights = nn.ParameterList(
            torch.empty(groups, size, size).uniform_(-1, 1) / size**0.5 for _ in range(2)
        )
        self.biases = nn.ParameterList(torch.zeros(groups, 1, size) for _ in range(2))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        hidden = functional.gelu(torch.baddbmm(self.biases[0], x, self.weights[0]))
        return torch.baddbmm(self.biases[1], self.dropout(hidden), self.weights[1])


class Block(nn.Module):
    """Mixes time, then features, then channels, of trials x patches x channels x features."""

    def __init__(self, n_channels: int, width: int, kernel: int, dropout: float) -> None:
        super().__init__()
        series = n_channels * width
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(series, series, (1, size), padding="same", groups=series, bias=False),
                nn.BatchNorm2d(series),
            )
            for size in (kernel, min(kernel, SMALL_KERNEL))
        )
        self.norm = nn.BatchNorm1d(width)
        self.mix_features = GroupedFeedForward(n_channels, width, dropout)
        self.mix_channels = GroupedFeedForward(width, n_channels, dropout)

    def forward(self, x: Tensor) -> Tensor:
        image = x.flatten(2)[:, None].permute(0, 3, 1, 2)
        mixed = (self.branches[0](image) + self.branches[1](image)).permute(0, 2, 3, 1)
        mixed = self.norm(mixed.reshape(-1, x.shape[3])).view(-1, *x.shape[2:])
        mixed = self.mix_features(mixed.transpose(0, 1))
        mixed = self.mix_channels(mixed.permute(2, 1, 0).contiguous())
        return x + mixed.permute(1, 2, 0).reshape(x.shape)


class ModernTcnModule(nn.Module):
    """Embeds each channel's patches alike, and passes them through `blocks` to `head`."""

    def __init__(self, stride: int, width: int, blocks: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.stride, self.blocks, self.head = stride, blocks, head
        self.embedding = time_embedding(2 * stride, width)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(x, (0, self.stride + -x.shape[2] % self.stride), "replicate")
        patches = padded.unfold(2, 2 * self.stride, self.stride).transpose(1, 2)
        embedded = self.embedding(patches)
        return self.head(self.blocks(self.norm(embedded.flatten(0, 2)).view(embedded.shape)))


@plugin
class ModernTcn(NetworkDecoder):
    """A modern temporal convolutional network, of one stage.

    Each block has 2 x `width` x channels² weights, so keep both small for many channels.

    width: features of each channel.
    layers: blocks.
    stride: bins from one patch to the next; a patch is two strides long. By default the window
        is cut into at most 8 patches.
    kernel: patches that the large depthwise convolution spans.
    dropout: the share of features dropped in the blocks and before the last layer.
    """

    citation: ClassVar[str] = "Luo and Wang 2024"

    epochs: PositiveInt = 30
    lr: PositiveFloat = 3e-3
    patience: PositiveInt = 5
    width: PositiveInt = 4
    layers: PositiveInt = 1
    stride: PositiveInt | None = None
    kernel: PositiveInt = 9
    dropout: Share = 0.3

    def n_weights(self, size: Size) -> int:
        return 2 * self.layers * self.width * size.channels * (size.channels + self.width)

    def n_activations(self, size: Size) -> int:
        n_patches = size.bins // self.stride if self.stride else min(size.bins, MOST_PATCHES)
        return 3 * size.features + 20 * self.layers * self.width * size.channels * n_patches

    def build(self) -> nn.Module:
        n_channels, n_bins = self.input_shape_
        stride = self.stride or math.ceil(n_bins / MOST_PATCHES)
        n_patches = math.ceil(n_bins / stride)
        kernel = min(self.kernel, 2 * n_patches - 1)  # taps beyond this meet only padding
        blocks = (Block(n_channels, self.width, kernel, self.dropout) for _ in range(self.layers))
        head = flat_head(n_patches * n_channels * self.width, self.n_classes_, self.dropout)
        return ModernTcnModule(stride, self.width, nn.Sequential(*blocks), head)
