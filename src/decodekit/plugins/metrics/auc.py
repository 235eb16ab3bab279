import numpy as np
from scipy.stats import rankdata

from decodekit import Metric, Prediction, Target, Unsuitable


class Auc(Metric):
    """The area under the ROC curve, averaged over folds.

    With more than two classes it is the plain mean of each class against the rest, ranked by the
    probabilities or, if there are none, by the scores. A fold with only one class does not count.
    """

    needs = "scores"
    only_for = "classes"
    bounds = (0, 1)
    by_fold = weighs_cells = True
    title = "AUC"

    def check(self, target: Target) -> None:
        if target.n_outputs < 2:
            raise Unsuitable("needs two classes")

    def score_stack(self, truth: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        evidence = _for_each_class(prediction)
        # Of two classes, the second's curve is also the first's.
        members = truth[:, None] == np.arange(target.n_outputs)[-evidence.shape[-1] :, None]
        ranked = evidence.swapaxes(-1, -2)
        if target.contexts is None:
            n_in = members.sum(axis=-1)
            pairs = n_in * (truth.shape[1] - n_in)
            wins = (rankdata(ranked, axis=-1) * members).sum(axis=-1) - n_in * (n_in + 1) / 2
        else:
            weights = target.equal_weights(truth, prediction.rows)[:, None]
            own, others = weights * members, weights * ~members
            pairs, wins = (
                own.sum(axis=-1) * others.sum(axis=-1),
                (own * _beaten(ranked, others)).sum(axis=-1),
            )
        with np.errstate(invalid="ignore"):
            return (wins / np.where(pairs, pairs, 1)).sum(axis=-1) / np.count_nonzero(
                pairs, axis=-1
            )

    def chance(self, truth: np.ndarray) -> float:
        return 0.5


def _beaten(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each value along the last axis, the weight of the lower ones and half that of ties."""
    rising = np.take_along_axis(np.broadcast_to(weights, values.shape), values.argsort(), axis=-1)
    sums = np.cumulative_sum(rising, axis=-1, include_initial=True)
    ends = rankdata(values, "min", axis=-1) - 1, rankdata(values, "max", axis=-1)
    return np.mean([np.take_along_axis(sums, end.astype(int), axis=-1) for end in ends], axis=0)


def _for_each_class(prediction: Prediction) -> np.ndarray:
    """What ranks the trials. A likelihood's own scores would not: each trial has its own offset."""
    scores = prediction.scores
    if scores.shape[-1] == 2:
        return np.diff(scores, axis=-1)
    if not prediction.is_likelihood:
        return scores if prediction.probabilities is None else prediction.probabilities
    return _log_odds(scores.astype(float))


def _log_odds(scores: np.ndarray) -> np.ndarray:
    """Of each class against the rest. They rank as probabilities do, but never round to 1."""
    is_best = np.arange(scores.shape[-1]) == scores.argmax(axis=-1, keepdims=True)
    rivals = np.where(is_best, -np.inf, scores)
    best, second = scores.max(axis=-1, keepdims=True), rivals.max(axis=-1, keepdims=True)
    weights = np.exp(rivals - second)  # of the best class's rivals, relative to the strongest
    total = weights.sum(axis=-1, keepdims=True)
    of_rivals = scores - best - np.log1p((total - weights) * np.exp(second - best))
    return np.where(is_best, best - second - np.log(total), of_rivals)
