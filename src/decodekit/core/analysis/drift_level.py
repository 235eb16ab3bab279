"""What a decoder scores by knowing only when each trial was recorded."""

from collections.abc import Callable
from math import ceil

import numpy as np

from decodekit.core.basics.seeds import Purpose
from decodekit.core.data.prediction import Prediction
from decodekit.core.evaluation.problem import Problem
from decodekit.core.evaluation.scoring import SHUFFLES, mean_of_defined
from decodekit.core.evaluation.study import Study
from decodekit.core.splitting.nulls import exchange_for

MOST_KEPT = 0.5  # taking out a larger share of own labels would leave mostly noise


def null_mean(
    study: Study,
    problem: Problem,
    predictions: list[Prediction],
    score: Callable[[np.ndarray, Prediction], np.ndarray],
) -> np.ndarray | None:
    """The predictions' score against the labels of each trial's neighbours; None if not needed.

    `score(truths, prediction)` is the mean over the labelings `truths`, labelings x trials.
    Nothing is refitted. Neighbours are tested in the same fold, so without a signal this has the
    expectation of the true score, whatever the drift.
    """
    splitter, target = problem.splitter, study.target
    if splitter.confound or not (problem.is_clustered or study.needs_null):
        return None
    exchanges = {split.repeat: exchange_for(splitter, split, 1) for split in splitter.splits}
    count, permuted, true, kept = ceil(SHUFFLES / len(predictions)), [], [], []
    for one in predictions:
        exchange = exchanges[one.repeat]
        if problem.rows is not None:
            exchange = exchange.among(problem.rows)
        orders = exchange.orders(count, Purpose.CHANCE, one.repeat, one.draw)
        permuted.append(score(target.permuted(orders[:, one.rows]), one))
        true.append(score(target.encoded[None, one.rows], one))
        kept.append(exchange.share_kept(one.rows))
    # Trials that get their own label back carry the true score into that of the permutations.
    own = min(float(np.mean(kept)), MOST_KEPT)
    return (mean_of_defined(permuted) - own * mean_of_defined(true)) / (1 - own)
