"""What a decoder scores by knowing only when each trial was recorded."""

from collections.abc import Callable
from math import ceil

import numpy as np

from decodekit.core.basics.seeds import Purpose
from decodekit.core.data.prediction import Prediction
from decodekit.core.data.targets import Target
from decodekit.core.evaluation.scoring import SHUFFLES, mean_of_defined
from decodekit.core.splitting.nulls import Exchange

MOST_KEPT = 0.5  # taking out a larger share of own labels would leave mostly noise

Score = Callable[[np.ndarray, Prediction], np.ndarray]  # its mean over labelings x trials


def against_neighbours(
    predictions: list[Prediction], score: Score, target: Target, exchanges: dict[int, Exchange]
) -> np.ndarray:
    """Their score against the labels of each trial's neighbours, by the exchange of its repeat.

    Nothing is refitted. Neighbours are tested in the same fold, so without a signal this has the
    expectation of the true score, whatever the drift.
    """
    count, permuted, true, kept = ceil(SHUFFLES / len(predictions)), [], [], []
    for one in predictions:
        exchange = exchanges[one.repeat]
        orders = exchange.orders(count, Purpose.CHANCE, one.repeat, one.draw)
        permuted.append(score(target.permuted(orders[:, one.rows]), one))
        true.append(score(target.encoded[None, one.rows], one))
        kept.append(exchange.share_kept(one.rows))
    # Trials that get their own label back carry the true score into that of the permutations.
    own = min(float(np.mean(kept)), MOST_KEPT)
    return (mean_of_defined(permuted) - own * mean_of_defined(true)) / (1 - own)
