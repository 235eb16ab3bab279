"""DeCorrNet's losses. Channels are the last axis, so that no step transposes a large array."""

import torch
from torch import Tensor

# Added to a z-scored channel's variance: one that is silent in a class then has no correlations.
VARIANCE_FLOOR = 1e-3


def off_diagonal_norm(A: Tensor) -> Tensor:
    """The sum of squares of the off-diagonal entries of A'A, for ... x samples x channels.

    A'A and AA' have the same Frobenius norm, so only the smaller of them is formed.
    """
    gram = A @ A.mT if A.shape[-2] < A.shape[-1] else A.mT @ A
    return gram.square().sum((-2, -1)) - (A * A).sum(-2).square().sum(-1)


def squared_covariance(samples: Tensor) -> Tensor:
    """Eqs 6 and 7: the off-diagonal norm of the covariance of ... x samples x channels."""
    centred = samples - samples.mean(-2, keepdim=True)
    return off_diagonal_norm(centred) / max(samples.shape[-2] - 1, 1) ** 2


def squared_correlation(residuals: Tensor) -> Tensor:
    """The mean squared correlation of two channels, for zero-mean ... x samples x channels."""
    n_samples, n_channels = residuals.shape[-2:]
    squares = (residuals * residuals).sum(-2, keepdim=True) + VARIANCE_FLOOR * n_samples
    return off_diagonal_norm(residuals * torch.rsqrt(squares)) / max(
        n_channels * (n_channels - 1), 1
    )
