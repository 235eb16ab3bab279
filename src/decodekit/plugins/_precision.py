"""The choice of bfloat16 for networks whose time goes into large matrix products."""

from typing import Literal

import torch

from decodekit import Info, plugin
from decodekit.plugins._classifier import Classifier
from decodekit.plugins._numerics.batches import has_bfloat16

# With fewer channels the products are too small to repay the conversions.
LEAST_CHANNELS = 256


@plugin
class MixedPrecision(Classifier):
    """A classifier whose module computes in the type of its input.

    precision: `auto` trains in bfloat16 from 256 channels on, if the CPU has instructions for it.
    """

    precision: Literal["auto", "float32"] = "auto"

    def training_dtype(self, info: Info) -> torch.dtype:
        worthwhile = info.device == "cpu" and info.n_channels >= LEAST_CHANNELS and has_bfloat16()
        return torch.bfloat16 if self.precision == "auto" and worthwhile else torch.float32
