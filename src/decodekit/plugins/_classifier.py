"""Networks that are trained to tell classes apart: the network decoders and `se`."""

from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from decodekit import DecodekitError, Info, LikelihoodDecoder
from decodekit.plugins._network import Network
from decodekit.plugins._numerics.batches import Feeder
from decodekit.tools import codes_of

# Scales torch's start for wide layers: with few trials, most of it would never be unlearnt.
FIRST_WEIGHTS = 0.1


class Classifier(Network):
    """A network from z-scored trials to class scores, trained by cross-entropy."""

    reads_lazily: ClassVar[bool] = True
    least_gain: ClassVar[float] = 0.01
    # The response that all classes share would otherwise drown what tells them apart.
    centres_each_bin: ClassVar[bool] = True

    def training_dtype(self, info: Info) -> torch.dtype:
        """The type of the batches in training. Weights and predictions are always float32."""
        return torch.float32

    def loss(self, module: Any, x: Tensor, targets: Tensor) -> Any:
        """The loss of a batch."""
        return functional.cross_entropy(module(x), targets)

    def learn_classes(self, X: Any, y: np.ndarray, info: Info) -> None:
        """Fit the scaling and the network."""
        codes = codes_of(y)
        self.n_classes_ = int(codes.max()) + 1
        if self.n_classes_ < 2:
            raise DecodekitError(f"it needs two classes, but got one class: {y[0]}")
        self.fit_scaling(X)
        feed = Feeder(X, self.mean_, self.gain_, self.training_dtype(info))

        def batch_loss(module: nn.Module, rows: np.ndarray) -> Any:
            targets = torch.from_numpy(codes[rows]).to(info.device)
            return self.loss(module, feed(rows).to(info.device), targets)

        self.learn(batch_loss, codes, info)


class NetworkDecoder(Classifier, LikelihoodDecoder):
    """A decoder whose `build` returns a module from trials to class scores."""

    def fit(self, X: Any, y: Any, info: Any = None) -> Self:
        self.learn_classes(X, y, info)
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        return self.outputs(X)


def time_embedding(n_bins: int, width: int) -> nn.Linear:
    """A linear map of bins to features, which start near plus and minus the bins' average.

    A rate is where most information lies, and a random start would mostly miss it.
    """
    embedding = nn.Linear(n_bins, width)
    embedding.weight.data += (-1) ** torch.arange(width)[:, None] / n_bins**0.5
    return embedding


def flat_head(n_features: int, n_classes: int, dropout: float) -> nn.Module:
    """GELU, dropout and a linear map of all features: the head of the time-series networks."""
    readout = nn.Linear(n_features, n_classes)
    readout.weight.data *= FIRST_WEIGHTS
    return nn.Sequential(nn.GELU(), nn.Dropout(dropout), nn.Flatten(), readout)
