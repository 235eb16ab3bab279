"""DeCorrNet: a network that predicts correlated noise, and subtracts it."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt

from decodekit import Denoiser, Size, plugin
from decodekit.plugins._network import Network, Share
from decodekit.plugins.denoisers._decorrnet_layers import AsPrinted, Reading, Residual
from decodekit.plugins.denoisers._labelled import repeated_codes, varying

FEWEST_TASKS = 5
FEWEST_REPEATS = 4


@plugin
class DeCorrNet(Network, Denoiser):
    """Subtracts the noise that neurons share, and keeps the class means.

    A task encoder recalls the class's response from an external memory, and attention across
    neurons predicts the shared part of what is left. Fitting needs labels; transforming does not.

    variant: `default` starts from a closed-form solution, which training refines. `paper` is
        the literal reading of the paper's equations, which lowers accuracy.
    task_encoder: false removes the external memory.
    attention: false removes the attention across neurons.
    learn_weights: false fixes the loss weights at 0.1 for each class and 0.5 for the signal.
    width: the length of a neuron's query and key, which is the most directions of shared noise
        that can be removed. For `paper`, the size of the memory.
    batch_size: trials in each step, split evenly among the sampled classes, with 4 or more each.
    """

    variant: Literal["default", "paper"] = "default"
    task_encoder: bool = True
    attention: bool = True
    learn_weights: bool = True
    width: PositiveInt = 32
    epochs: PositiveInt = 10
    batch_size: Annotated[int, Field(ge=2)] = 64
    lr: PositiveFloat = 0.01
    validation: Share = 0.0

    needs_simultaneous = needs_trials = True
    citation = "Tan, Qi and Wang 2025"

    def n_weights(self, size: Size) -> int:
        if self.variant == "paper":
            return 2 * self.width * size.features + 3 * size.bins**2
        return 4 * (size.classes * size.features + self.width * size.channels)

    def n_activations(self, size: Size) -> int:
        return 16 * size.features

    def memory(self, size: Size) -> int:
        axes = 16 * min(size.channels, size.trials * size.bins) ** 2
        return super().memory(size) + 6 * size.bytes + axes

    def build(self) -> Reading:
        reading = AsPrinted if self.variant == "paper" else Residual
        return reading(
            self.input_shape_, self.n_classes_, self.width, self.task_encoder, self.attention
        )

    def fit(self, X: np.ndarray, y: Any = None, info: Any = None) -> Self:
        codes = repeated_codes(y)
        self.n_classes_ = int(codes.max()) + 1
        self.fit_scaling(X)
        self.varies_ = varying(X)
        trials = self.scaled(X, info.device)

        def loss(module: Reading, rows: np.ndarray) -> dict[str, torch.Tensor]:
            classes = torch.from_numpy(codes[rows[:, 0]])
            return module.loss(trials[torch.from_numpy(rows)], classes, self.learn_weights)

        def start(module: Any, rows: np.ndarray) -> None:
            if isinstance(module, Residual):
                module.start_from(trials.cpu().numpy()[rows], codes[rows])

        self.learn(loss, codes, info, lambda rows, rng: self._tasks(rows, codes, rng), start)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X - self.outputs(X) * (self.sd_ * self.varies_).astype(X.dtype)

    def _tasks(
        self, rows: np.ndarray, codes: np.ndarray, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Task sampling: one epoch's batches, each classes x repeats of a random few classes."""
        members = [rows[codes[rows] == code] for code in np.unique(codes[rows])]
        for _ in range(math.ceil(len(rows) / self.batch_size)):
            count = int(rng.integers(min(FEWEST_TASKS, len(members)), len(members) + 1))
            chosen = [members[index] for index in rng.permutation(len(members))[:count]]
            repeats = min(max(self.batch_size // count, FEWEST_REPEATS), max(map(len, chosen)))
            # A class with too few trials repeats some.
            yield np.stack([np.resize(rng.permutation(trials), repeats) for trials in chosen])
