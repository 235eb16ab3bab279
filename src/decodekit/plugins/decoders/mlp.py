"""A multilayer perceptron."""

import math
from typing import Literal

from pydantic import PositiveInt
from torch import nn

from decodekit import Size, plugin
from decodekit.plugins._classifier import FIRST_WEIGHTS
from decodekit.plugins._network import Share
from decodekit.plugins._network_regressor import RegressingNetwork

ACTIVATIONS = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh}


@plugin
class Mlp(RegressingNetwork):
    """Fully connected layers on all channels and bins.

    width: units in each hidden layer.
    layers: hidden layers.
    activation: the hidden units' nonlinearity.
    dropout: the share of each hidden layer's units that is dropped.
    """

    width: PositiveInt = 128
    layers: PositiveInt = 1
    activation: Literal["relu", "sigmoid", "tanh"] = "relu"
    dropout: Share = 0.5

    def n_weights(self, size: Size) -> int:
        return self.width * (size.features + (self.layers - 1) * self.width)

    def n_activations(self, size: Size) -> int:
        return 3 * size.features + 4 * self.layers * self.width

    def build(self) -> nn.Module:
        module = nn.Sequential(nn.Flatten())
        for inputs in [math.prod(self.input_shape_)] + [self.width] * (self.layers - 1):
            hidden = nn.Linear(inputs, self.width)
            hidden.weight.data *= FIRST_WEIGHTS
            module.extend([hidden, ACTIVATIONS[self.activation](), nn.Dropout(self.dropout)])
        return module.append(nn.Linear(self.width, self.n_classes_))
