"""The one training loop of every network."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from decodekit.tools import codes_of

# The mean loss of a batch; or named scalars, of which "loss" is minimised and all are recorded.
Loss = Callable[[Any], Tensor | Mapping[str, Tensor]]
# One epoch's batches of the given trials. A batch is whatever the loss takes.
Sampler = Callable[[np.ndarray, np.random.Generator], Iterable[Any]]

# torch has one generator per device, so threads must take turns with it.
_GENERATOR = threading.RLock()


class Diverged(ArithmeticError):
    """The loss or the weights stopped being finite."""


@dataclass(frozen=True)
class Schedule:
    """How long and how fast AdamW runs."""

    epochs: int
    batch_size: int
    lr: float
    patience: int
    weight_decay: float = 0.0
    largest_gradient: float | None = None
    # A validation loss must fall by more than this for the patience to start again.
    least_gain: float = 0.0


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed torch on the CPU and on `device`, and put both generators back afterwards."""
    target = torch.device(device)
    gpus = [target] if target.type == "cuda" else []
    with _GENERATOR, torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def held_out(
    codes: np.ndarray, groups: np.ndarray | None, share: float, rng: np.random.Generator
) -> np.ndarray:
    """A mask of about `share` of each class, in whole groups, that never takes a whole class.

    It is empty where no group comes nearer to that share than none does.
    """
    units = np.arange(len(codes)) if groups is None else codes_of(groups)
    counts = np.zeros((units.max() + 1, codes.max() + 1))
    np.add.at(counts, (units, codes), 1)
    left = counts.sum(axis=0)
    wanted = share * left
    taken = np.zeros(len(counts), bool)
    for unit in rng.permutation(len(counts)):
        count = counts[unit]
        if count @ count <= 2 * count @ wanted and (count < left).all():
            taken[unit] = True
            left, wanted = left - count, wanted - count
    return taken[units]


def even_batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Nearly equal batches of about `size`, none of one trial: that would upset batch norm."""
    return np.array_split(rows, max(1, min(math.ceil(len(rows) / size), len(rows) // 2)))


def train(
    module: nn.Module,
    loss: Loss,
    training: np.ndarray,
    validation: np.ndarray,
    schedule: Schedule,
    *,
    seed: int,
    sampler: Sampler | None = None,
) -> dict[str, list[float]]:
    """Train `module` in place, on its device, and return each series' mean in every epoch.

    By default a batch is an array of positions from `training`. If there are `validation`
    trials, the module ends with the weights of the epoch that had the lowest loss on them.
    """
    sampler = sampler or (
        lambda rows, rng: even_batches(rng.permutation(rows), schedule.batch_size)
    )
    device = str(next(module.parameters()).device)
    optimiser = torch.optim.AdamW(
        module.parameters(), schedule.lr, weight_decay=schedule.weight_decay, fused=True
    )

    def step(value: Tensor) -> None:
        optimiser.zero_grad()
        value.backward()
        if schedule.largest_gradient:
            nn.utils.clip_grad_norm_(module.parameters(), schedule.largest_gradient)
        optimiser.step()

    rng = np.random.default_rng(seed)
    history: dict[str, list[float]] = defaultdict(list)
    best, best_weights = math.inf, None
    to_beat, last_gain = math.inf, 0
    with seeded(int(rng.integers(2**63)), device), torch.enable_grad():
        for epoch in range(1, schedule.epochs + 1):
            module.train()
            means = _epoch(loss, sampler(training, rng), step)
            module.eval()
            if len(validation):
                # The same draws in every epoch, so that a random loss is comparable.
                with torch.no_grad(), seeded(seed, device):
                    batches = sampler(validation, np.random.default_rng(seed))
                    means["validation_loss"] = _epoch(loss, batches)["loss"]
            for name, value in means.items():
                history[name].append(value)
            if not math.isfinite(means["loss"] + means.get("validation_loss", 0)):
                raise Diverged(f"the loss is not finite in epoch {epoch}")
            if not len(validation):
                continue
            if means["validation_loss"] < best:
                best, best_weights = means["validation_loss"], weights_of(module)
            if best < to_beat:
                to_beat, last_gain = best - schedule.least_gain, epoch
            elif epoch - last_gain >= schedule.patience:
                break
    if best_weights is not None:
        load_weights(module, best_weights)
    if not all(weight.isfinite().all() for weight in module.state_dict().values()):
        raise Diverged("the weights are not finite")
    return dict(history)


def weights_of(module: nn.Module) -> dict[str, np.ndarray]:
    """A copy of the module's parameters and buffers."""
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_weights(module: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    """The reverse of `weights_of`."""
    module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def _epoch(
    loss: Loss, batches: Iterable[Any], step: Callable[[Tensor], None] | None = None
) -> dict[str, float]:
    # Values stay tensors until the end, so that a GPU is not waited for at every step.
    series: dict[str, list[Tensor]] = defaultdict(list)
    for batch in batches:
        terms = loss(batch)
        if isinstance(terms, Tensor):
            terms = {"loss": terms}
        for name, value in terms.items():
            series[name].append(value.detach().clone())
        if step:
            step(terms["loss"])
    return {name: torch.stack(values).mean().item() for name, values in series.items()}
