"""A denoising diffusion model, run backwards from the noise level of the data."""

from itertools import pairwise
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from decodekit import Size, plugin
from decodekit.plugins.denoisers._series import SeriesDenoiser, zeroed

# The noise SD relative to the signal's gain, sqrt((1 - abar) / abar), at each of DDPM's steps.
LEVELS = np.sqrt(1 / np.cumprod(1 - np.linspace(1e-4, 0.02, 1000)) - 1)
# Channels are scaled to a noise SD of 1, which is where the reverse process starts.
FIRST_STEP = int(np.searchsorted(LEVELS, 1))
TRAINED_STEPS = int(np.searchsorted(LEVELS, 2))


@plugin
class Diffusion(SeriesDenoiser):
    """A diffusion model of the class means, which takes a trial's noise to be white and Gaussian.

    width: the filters of each convolution.
    steps: deterministic reverse steps. One gives the expected clean signal; more give a sharper
        time course with a larger error.
    """

    width: PositiveInt = 16
    steps: Annotated[int, Field(ge=1, le=FIRST_STEP)] = 1

    citation = "Ho, Jain and Abbeel 2020"

    def n_weights(self, size: Size) -> int:
        return 20 * self.width**2

    def n_activations(self, size: Size) -> int:
        return 16 * self.width * size.bins

    def build(self) -> nn.Module:
        return ReverseProcess(self.width, self.steps)

    def denoised(self, module: Any, series: Tensor) -> Tensor:
        return module(series)

    def loss(self, module: Any, series: Tensor, targets: Tensor) -> Tensor:
        levels = targets.new_tensor(LEVELS[torch.randint(TRAINED_STEPS, (len(targets), 1)).numpy()])
        noise = torch.randn_like(targets)
        return nn.functional.mse_loss(module.noise(targets + levels * noise, levels), noise)


class ReverseProcess(nn.Module):
    def __init__(self, width: int, steps: int) -> None:
        super().__init__()
        visited = np.linspace(FIRST_STEP, 0, steps, endpoint=False).astype(int)
        self.levels = [*LEVELS[visited].tolist(), 0.0]
        self.embedding = nn.Sequential(nn.Linear(1, width), nn.SiLU(), nn.Linear(width, width))
        self.input = nn.Conv1d(1, width, 5, padding="same")
        self.blocks = nn.ModuleList(
            nn.Conv1d(width, width, 5, padding="same", dilation=dilation) for dilation in (1, 2, 4)
        )
        self.output = zeroed(nn.Conv1d(width, 1, 5, padding="same"))

    def noise(self, series: Tensor, levels: Tensor) -> Tensor:
        """The unit noise in `series`, which holds it times `levels` (series x 1)."""
        features = self.input((series * (1 + levels**2).rsqrt())[:, None])
        gain = 1 + self.embedding(levels)[:, :, None]
        for block in self.blocks:
            features = features + block(nn.functional.silu(features * gain))
        return self.output(features * gain)[:, 0]

    def forward(self, series: Tensor) -> Tensor:
        for level, lower in pairwise(self.levels):
            series = series - (level - lower) * self.noise(series, series.new_full((1, 1), level))
        return series
