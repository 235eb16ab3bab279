"""A network decoder's own layers, trained to give numbers."""

from copy import copy
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from decodekit import History, Info, Regressor, Size, plugin
from decodekit.plugins._classifier import NetworkDecoder
from decodekit.plugins._numerics.batches import Feeder
from decodekit.plugins._numerics.training import even_batches

LEAST_EPOCH = 2048  # windows


@plugin
class NetworkRegressor(Regressor):
    """A network with a linear output for each dimension, trained by the squared error."""

    network: Any

    reads_lazily = costly = True

    @property
    def citation(self) -> str:  # type: ignore[override]
        return self.network.citation

    def memory(self, size: Size) -> int:
        return self.network.memory(size)

    def fit_points(self, X: Any, points: np.ndarray, info: Info) -> None:
        self.network_ = network = copy(self.network)
        network.input_shape_, network.n_classes_ = self.input_shape_, points.shape[1]
        network.fit_scaling(X)
        feed = Feeder(X, network.mean_, network.gain_, network.training_dtype(info))
        wanted = torch.from_numpy(points).to(info.device, torch.float32)

        def loss(module: Any, rows: np.ndarray) -> Any:
            return functional.mse_loss(module(feed(rows).to(info.device)), wanted[rows])

        def batches(rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
            """A series' windows overlap, so an epoch takes about as many as would tile it."""
            count = max(LEAST_EPOCH, len(rows) // X.shape[2]) if info.target == "series" else None
            return even_batches(rng.permutation(rows)[:count], network.batch_size)

        network.learn(loss, np.zeros(len(X), int), info, batches)

    def predict_points(self, X: Any) -> np.ndarray:
        return self.network_.outputs(X)

    def tables(self) -> dict[str, dict[str, Any]]:
        return self.network_.tables()

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"network_": self.network_.get_state()}

    def set_state(self, state: dict[str, Any], version: int) -> None:
        network = copy(self.network)
        network.set_state(state["network_"], version)
        super().set_state(state | {"network_": network}, version)


@plugin
class RegressingNetwork(History, NetworkDecoder):
    """A network decoder that also decodes continuous targets."""

    def regressor(self, target: str) -> Regressor:
        return NetworkRegressor(network=self)
