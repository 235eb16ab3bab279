"""What every stage with a torch network shares: parameters, scaling, training and weights."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from decodekit import DecodekitError, Info, Size, Stage, plugin
from decodekit.plugins._numerics import training
from decodekit.plugins._numerics.batches import channel_moments, chunks

Share = Annotated[float, Field(ge=0, lt=1)]
TORCH_MEMORY = 26 * 10**6  # bytes of kernels and buffers that the first step brings in
BYTES_PER_WEIGHT = 28  # with its gradient, AdamW's two moments, and the copies of the best epoch


@plugin
class Network(Stage):
    """A stage that trains a torch module. Write `build`, and call `learn` from `fit`.

    epochs: the most passes over the training trials.
    batch_size: trials in each step.
    lr: AdamW's learning rate.
    weight_decay: AdamW's weight decay.
    validation: the share of training trials kept for early stopping; 0 turns it off.
    patience: stop after this many epochs without a lower validation loss.
    random_state: seeds the first weights, the batches and the validation share.
    """

    epochs: PositiveInt = 50
    batch_size: PositiveInt = 32
    lr: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    validation: Share = 0.2
    patience: PositiveInt = 10
    random_state: NonNegativeInt = 0

    costly: ClassVar[bool] = True
    # The gradient's norm is clipped to this.
    largest_gradient: ClassVar[float | None] = None
    # A smaller fall of the validation loss does not put off stopping.
    least_gain: ClassVar[float] = 0.0
    # Subtract each channel's mean time course, not just its mean.
    centres_each_bin: ClassVar[bool] = False

    def build(self) -> nn.Module:
        """A new module, from the parameters and the fitted state (such as `input_shape_`)."""
        raise NotImplementedError

    def n_weights(self, size: Size) -> int:
        """About how many weights the module has."""
        return 0

    def n_activations(self, size: Size) -> int:
        """About how many values a training step holds for each item of its batch."""
        return 0

    def memory(self, size: Size) -> int:
        batch = min(self.batch_size, size.trials) * self.n_activations(size)
        return TORCH_MEMORY + BYTES_PER_WEIGHT * self.n_weights(size) + 4 * batch

    def fitted_memory(self, size: Size) -> int:
        return 8 * (self.n_weights(size) + size.features)

    @cached_property
    def module_(self) -> nn.Module:
        """The trained module, on the CPU and in evaluation mode. It takes `scaled` trials."""
        with training.seeded(self.random_state):
            module = self.build()
        training.load_weights(module, self.weights_)
        return module.eval()

    def learn(
        self,
        loss: Callable[[Any, Any], Any],
        codes: np.ndarray,
        info: Info,
        sampler: training.Sampler | None = None,
        start: Callable[[Any, np.ndarray], None] | None = None,
    ) -> None:
        """Minimise `loss(module, batch)` on `info.device`; set `weights_` and `history_`.

        `codes` stratify the validation share: one per trial, and zeros if labels are unused.
        A batch is an array of trial positions, unless `sampler` makes something else.
        `start(module, training_rows)` may set the first weights.
        """
        rng = np.random.default_rng(self.random_state)
        held = training.held_out(codes, info.groups, self.validation, rng)
        with training.seeded(self.random_state):
            module = self.build().to(info.device)
            if start:
                start(module, np.flatnonzero(~held))
        schedule = training.Schedule(
            self.epochs,
            self.batch_size,
            self.lr,
            self.patience,
            self.weight_decay,
            self.largest_gradient,
            self.least_gain,
        )
        try:
            self.history_ = training.train(
                module,
                lambda batch: loss(module, batch),
                np.flatnonzero(~held),
                np.flatnonzero(held),
                schedule,
                seed=self.random_state,
                sampler=sampler,
            )
        except training.Diverged as failure:
            raise DecodekitError(
                f"training diverged: {failure}. Try an `lr` below {self.lr:g}", key="lr"
            ) from None
        self.weights_ = training.weights_of(module)

    def fit_scaling(self, X: Any) -> None:
        """Set each channel's `mean_` and `sd_`, which `scaled` and `unscaled` use."""
        self.mean_, self.sd_ = channel_moments(X, each_bin=self.centres_each_bin)

    @cached_property
    def gain_(self) -> np.ndarray:
        """1 / `sd_`, and 0 for a channel that was constant in training."""
        return 1 / np.where(self.sd_ > 0, self.sd_, np.inf)

    def scaled(self, X: np.ndarray, device: str = "cpu") -> Tensor:
        """Trials, z-scored per channel, as a new float32 tensor."""
        Z = X - self.mean_.astype(X.dtype)
        Z *= self.gain_.astype(X.dtype)
        return torch.from_numpy(Z).to(device, torch.float32)

    def unscaled(self, Z: np.ndarray) -> np.ndarray:
        """Z-scored trials, back in the input's unit."""
        return Z * self.sd_ + self.mean_

    def outputs(self, X: Any, function: Callable[[Tensor], Tensor] | None = None) -> np.ndarray:
        """`function` (by default the module) of the scaled trials, taken a few at a time."""
        function = function or self.module_
        with torch.inference_mode():
            return np.concatenate([function(self.scaled(chunk)).numpy() for chunk in chunks(X)])

    def tables(self) -> dict[str, dict[str, Any]]:
        rows = [
            (epoch, series, value)
            for series, values in self.history_.items()
            for epoch, value in enumerate(values, 1)
        ]
        columns = map(list, zip(*rows, strict=True))
        return {"history": dict(zip(("epoch", "series", "value"), columns, strict=True))}
