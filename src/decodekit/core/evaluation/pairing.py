"""Pairs the trials of a pseudo-population's sessions anew."""

import numpy as np

from decodekit.core.data.trials import Trials
from decodekit.core.splitting.grouping import by_first_appearance, crossed
from decodekit.numerics.classes import permutations_within

MOST_LEFT_ALONE = 0.1  # a column that leaves a larger share of trials no partner is no condition


def paired_anew(trials: Trials, kinds: np.ndarray, seed: int) -> np.ndarray:
    """The data, with each session's trials shuffled within `kinds` and the table's conditions."""
    columns = [by_first_appearance(values.astype(str)) for _, values in trials.table.items()]
    for values in sorted(columns, key=np.max):
        finer = crossed(kinds, values)
        if _share_alone(finer) <= _share_alone(kinds) + MOST_LEFT_ALONE:
            kinds = finer
    n_channels = trials.data.shape[1]
    own = np.arange(n_channels)
    sessions = by_first_appearance(trials.channels.get("session", own))
    sessions = crossed(np.where(sessions < 0, n_channels + own, sessions))  # a blank is apart
    orders = permutations_within(kinds, sessions.max() + 1, np.random.default_rng(seed))
    return trials.data[orders[sessions].T, own]


def _share_alone(kinds: np.ndarray) -> float:
    return np.count_nonzero(np.bincount(kinds) == 1) / len(kinds)
