"""DeCorrNet's two readings. Each maps z-scored trials to their noise, and scores the result."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from decodekit.plugins._numerics.decorrelation import squared_correlation, squared_covariance
from decodekit.plugins._numerics.recall import recall_weights, recalled_means
from decodekit.plugins._numerics.shared_noise import bands, contrasts, shared_directions

# The fixed weights of the paper's ablation.
FIXED_NOISE_WEIGHT, FIXED_SIGNAL_WEIGHT = 0.1, 0.5
FIRST_SIGNAL_WEIGHT = 0.05
# One unit of a trained correction moves a weight by this share of its typical first value.
CORRECTION_SCALE = 0.1
LEAST_LOG_PROBABILITY = -20.0


class Reading(nn.Module):
    """A noise predictor with its loss terms, and a logit for each class and for the signal."""

    def __init__(self, n_classes: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(n_classes + 1))

    def terms(self, trials: Tensor) -> tuple[Tensor, Tensor]:
        """Each class's noise term, and the signal term with the sign that it has in the loss."""
        raise NotImplementedError

    def weights(self, classes: Tensor) -> Tensor:
        """The weights of these classes' terms, then of the signal term. They sum to 1."""
        raise NotImplementedError

    def loss(self, trials: Tensor, classes: Tensor, learn_weights: bool) -> dict[str, Tensor]:
        """Eq. 8, for classes x repeats x channels x bins."""
        noise_terms, signal_term = self.terms(trials)
        if learn_weights:
            weights = self.weights(classes)
        else:
            weights = trials.new_tensor([FIXED_NOISE_WEIGHT] * len(classes) + [FIXED_SIGNAL_WEIGHT])
        return {
            "loss": weights[:-1] @ noise_terms + weights[-1] * signal_term,
            "noise_term": noise_terms.mean(),
            "signal_term": signal_term.abs(),
            "noise_weight": weights[:-1].sum(),
            "signal_weight": weights[-1],
        }


class AsPrinted(Reading):
    """Eqs 1 to 8 as printed, with layer norm for both Norms."""

    def __init__(
        self, shape: tuple[int, ...], n_classes: int, width: int, encoder: bool, attention: bool
    ) -> None:
        super().__init__(n_classes)
        size, n_bins = math.prod(shape), shape[1]
        middle = [nn.Linear(width, width, bias=False), nn.LayerNorm(width)]
        self.encoder = nn.Sequential(
            nn.Linear(size, width), *(middle if encoder else [nn.ReLU()]), nn.Linear(width, size)
        )
        self.projections = nn.Linear(n_bins, 3 * n_bins) if attention else None

    def forward(self, trials: Tensor) -> Tensor:
        features = self.encoder(trials.flatten(1)).view_as(trials)
        if self.projections:
            queries, keys, values = self.projections(features[:, None]).chunk(3, dim=-1)
            features = functional.scaled_dot_product_attention(queries, keys, values)[:, 0]
        return functional.layer_norm(features, trials.shape[1:])

    def terms(self, trials: Tensor) -> tuple[Tensor, Tensor]:
        cleaned = (trials - self(trials.flatten(0, 1)).view_as(trials)).mT.flatten(1, 2)
        return squared_covariance(cleaned), -squared_covariance(cleaned.flatten(0, 1))

    def weights(self, classes: Tensor) -> Tensor:
        return torch.cat([self.logits[classes], self.logits[-1:]]).softmax(0)


class Corrected(nn.Module):
    """A closed-form start plus a trained correction, so that one learning rate suits any size."""

    start: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("start", torch.zeros(shape))
        self.correction = nn.Parameter(torch.zeros(shape))

    def forward(self) -> Tensor:
        return self.start + CORRECTION_SCALE * self.start.square().mean().sqrt() * self.correction


class Memory(nn.Module):
    """External attention with a slot per class: recalls the mean response that a trial is near."""

    offsets: Tensor

    def __init__(self, shape: tuple[int, ...], n_classes: int) -> None:
        super().__init__()
        self.keys, self.values = Corrected(n_classes, *shape), Corrected(n_classes, *shape)
        self.register_buffer("offsets", torch.zeros(n_classes))

    def forward(self, trials: Tensor) -> list[Tensor]:
        scores = functional.linear(trials.flatten(1), self.keys().flatten(1), self.offsets)
        # Without the floor, tiny probabilities make the products subnormal, which is slow.
        attention = scores.log_softmax(1).clamp(min=LEAST_LOG_PROBABILITY).exp()
        return [torch.tensordot(attention, band, 1) for band in _bands(self.values())]


class NeuronAttention(nn.Module):
    """Linear attention across neurons, which never forms a neurons x neurons matrix.

    A neuron's query and key are its own vectors, scaled by its recalled response: shared gain
    noise is largest in the neurons that the class drives most.
    """

    def __init__(self, n_channels: int, width: int) -> None:
        super().__init__()
        self.queries, self.keys = Corrected(n_channels, width), Corrected(n_channels, width)
        self.slopes = nn.Parameter(torch.zeros(2, 1, 1, 1))

    def forward(self, residuals: Tensor, recalled: Tensor) -> Tensor:
        query_gain, key_gain = 1 + self.slopes * recalled
        return (residuals * key_gain) @ self.keys() @ self.queries().T * query_gain


class OwnShare(nn.Module):
    """In place of attention: each neuron's noise is a share of its own residual."""

    def __init__(self, n_channels: int) -> None:
        super().__init__()
        self.share = nn.Parameter(torch.zeros(n_channels))

    def forward(self, residuals: Tensor, recalled: Tensor) -> Tensor:
        return residuals * self.share


class Residual(Reading):
    """Predicts the shared part of a trial's difference from its recalled class mean."""

    centre: Tensor

    def __init__(
        self, shape: tuple[int, ...], n_classes: int, width: int, encoder: bool, attention: bool
    ) -> None:
        super().__init__(n_classes)
        n_channels = shape[0]
        self.width = min(width, n_channels)
        self.register_buffer("centre", torch.zeros(shape))
        self.memory = Memory(shape, n_classes) if encoder else None
        self.attention = nn.ModuleList(
            NeuronAttention(n_channels, self.width) if attention else OwnShare(n_channels)
            for _ in bands(self.centre)
        )

    def start_from(self, trials: np.ndarray, codes: np.ndarray) -> None:
        """Set the weights to the closed-form solution for these z-scored trials."""
        centre = trials.mean(axis=0)
        centred = trials - centre
        directions = [shared_directions(b, self.width) for b in bands(contrasts(trials, codes))]
        start = {"centre": centre}
        for band, found in enumerate(directions):
            start[f"attention.{band}.queries.start"] = found.queries
            start[f"attention.{band}.keys.start"] = found.keys
        if self.memory:
            keys, offsets = recall_weights(centred, codes, directions)
            start["memory.keys.start"], start["memory.offsets"] = keys, offsets
            start["memory.values.start"] = recalled_means(centred, codes, directions)
        self.load_state_dict({k: torch.from_numpy(v) for k, v in start.items()}, strict=False)

    def forward(self, trials: Tensor) -> Tensor:
        first, *rest = (noise for _, noise in self._bands_and_noise(trials))
        return sum(rest, first).mT

    def terms(self, trials: Tensor) -> tuple[Tensor, Tensor]:
        """Squared noise correlations, averaged over bands, and how far the class means move."""
        correlations, shifts = [], []
        for band, noise in self._bands_and_noise(trials.flatten(0, 1)):
            band, noise = (part.unflatten(0, trials.shape[:2]) for part in (band, noise))
            shift = noise.mean(1, keepdim=True)
            residuals = (band - band.mean(1, keepdim=True)) + shift - noise
            correlations.append(squared_correlation(residuals.flatten(1, 2)))
            shifts.append(shift.square().mean())
        return torch.stack(correlations).mean(0), torch.stack(shifts).sum()

    def _bands_and_noise(self, trials: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        centred = trials - self.centre
        parts = _bands(centred)
        recalled = self.memory(centred) if self.memory else [trials.new_zeros(())] * len(parts)
        for attend, band, expected in zip(self.attention, parts, recalled, strict=True):
            yield band, attend(band - expected, recalled[0])

    def weights(self, classes: Tensor) -> Tensor:
        # Descent would move all weight to the easiest term. So the weights ascend, within bounds.
        logits = (2 * self.logits.detach() - self.logits).tanh()
        odds = len(classes) * FIRST_SIGNAL_WEIGHT / (1 - FIRST_SIGNAL_WEIGHT)
        return torch.cat([logits[classes], logits[-1:] + math.log(odds)]).softmax(0)


def _bands(trials: Tensor) -> list[Tensor]:
    """Each band of trials x channels x bins, as trials x bins x channels."""
    return [band.mT.contiguous() for band in bands(trials)]
