"""Electrode importance from a squeeze-and-excitation block in front of the `cnn`."""

from typing import Any, ClassVar, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from decodekit import DecodekitError, Selector, Size, plugin
from decodekit.plugins._classifier import FIRST_WEIGHTS
from decodekit.plugins._network import Share
from decodekit.plugins._precision import MixedPrecision
from decodekit.plugins.decoders.cnn import Cnn, CnnModule

REDUCTION, LEAST_HIDDEN = 16, 8
FIRST_CONVOLUTION = "cnn.convolutions.0.weight"


class GatedCnn(nn.Module):
    """Scales each channel by a gate in (0, 1) that depends on the trial's mean activity."""

    def __init__(self, n_channels: int, n_classes: int) -> None:
        super().__init__()
        hidden = max(n_channels // REDUCTION, LEAST_HIDDEN)
        self.excitation = nn.Sequential(
            nn.Linear(n_channels, hidden, bias=False),
            nn.ReLU(),
            nn.Linear(hidden, n_channels, bias=False),
            nn.Sigmoid(),
        )
        self.cnn = CnnModule(n_channels, n_classes, Cnn.width, Cnn.layers, Cnn.dropout)
        self.get_parameter(FIRST_CONVOLUTION).data *= FIRST_WEIGHTS

    def gates(self, x: Tensor) -> Tensor:
        """Trials x channels."""
        return self.excitation(x.mean(2).float())

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        gates = self.gates(x)
        return self.cnn(x * gates.to(x.dtype)[:, :, None]), gates


@plugin
class SqueezeExcitation(MixedPrecision, Selector):
    """The channels that a gated `cnn` learns to keep open.

    The paper's ranking, by the plain mean gate, is `sparsity: 0, weighted: false`. It misses many
    informative channels, because nothing makes a useless channel's gate close.

    k: how many channels to keep.
    sparsity: this times the mean gate is added to the loss.
    weighted: rank by the mean gate times the size of the first convolution's weights on that
        channel, since either can make up for the other.
    """

    citation: ClassVar[str] = "Hadorn et al. 2022"

    k: PositiveInt = 10
    sparsity: NonNegativeFloat = 0.5
    weighted: bool = True
    epochs: PositiveInt = 15
    validation: Share = 0.0

    def n_weights(self, size: Size) -> int:
        return 2 * size.channels**2 // REDUCTION + 3 * Cnn.width * size.channels

    def n_activations(self, size: Size) -> int:
        return 6 * size.features + 8 * Cnn.layers * Cnn.width * size.bins

    def build(self) -> GatedCnn:
        return GatedCnn(self.input_shape_[0], self.n_classes_)

    def loss(self, module: Any, x: Tensor, targets: Tensor) -> dict[str, Tensor]:
        scores, gates = module(x)
        error, gate = functional.cross_entropy(scores, targets), gates.mean()
        return {"loss": error + self.sparsity * gate, "mean_gate": gate}

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        if y is None:
            raise DecodekitError("se needs the trials' labels")
        self.learn_classes(X, y, info)
        module: Any = self.module_
        self.importance_ = self.outputs(X, module.gates).mean(axis=0) * (self.sd_[:, 0] > 0)
        if self.weighted:
            self.importance_ *= np.linalg.norm(self.weights_[FIRST_CONVOLUTION], axis=(0, 2))
        self.ranking_ = np.argsort(-self.importance_, kind="stable")
        return self
