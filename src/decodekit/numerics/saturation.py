"""Finds trials in which an amplifier saturated, or an artefact struck many channels at once."""

import numpy as np

# A trial is saturated if this share of the channels strays this many times as far as is usual.
CHANNEL_SHARE, TIMES_USUAL = 0.25, 6
# What is usual for a channel is the furthest that it strays outside this share of the trials.
MOST_SATURATED = 0.05
# So many channels tell the share well enough.
CHANNELS_READ = 32
FEWEST_TRIALS = 10


def saturated(X: np.ndarray) -> np.ndarray:
    """Which of trials x channels x bins. No label is used, and no channel's unit matters."""
    if len(X) < FEWEST_TRIALS:
        return np.zeros(len(X), bool)
    reaches = np.array([_reach(X[:, c]) for c in range(0, X.shape[1], _step(X.shape[1]))])
    rank = -1 - max(1, int(MOST_SATURATED * len(X)))
    usual = np.partition(reaches, rank, axis=1)[:, rank, None]
    is_live = usual[:, 0] > 0
    strays = (reaches > TIMES_USUAL * usual)[is_live].sum(axis=0)
    return strays >= max(1, CHANNEL_SHARE * is_live.sum())


def _step(n_channels: int) -> int:
    return -(-n_channels // CHANNELS_READ)


def _reach(channel: np.ndarray) -> np.ndarray:
    """How far each trial gets from the channel's usual level."""
    bins = np.array(channel.T, np.result_type(channel.dtype, np.float32), order="C")
    means = bins.mean(axis=0)
    level = np.partition(means, len(means) // 2)[len(means) // 2]
    return np.maximum(bins.max(axis=0) - level, level - bins.min(axis=0))
