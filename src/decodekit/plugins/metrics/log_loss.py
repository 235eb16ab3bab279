import numpy as np

from decodekit import Metric, Prediction, Target

# As in scikit-learn, so that one trial that was ruled out costs 36 and not infinity.
LEAST_PROBABILITY = np.finfo(float).eps


class LogLoss(Metric):
    """The mean of minus the natural logarithm of the probability given to the true class.

    Chance is the entropy of the classes' shares. An overconfident decoder can be worse than that
    and still accurate.
    """

    greater_is_better = False
    needs = "probabilities"
    only_for = "classes"
    bounds = (0, np.inf)
    weighs_cells = True
    unit = "nats"

    def score_stack(self, truth: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        losses, (n_labelings, n_trials) = np.empty(prediction.values.shape[:-1]), truth.shape
        true_class = np.arange(n_labelings)[:, None], np.arange(n_trials), truth
        for site in np.ndindex(losses.shape[:-1]):  # one at a time, to spare memory
            probabilities = prediction[site].with_probabilities().probabilities[true_class]
            each = -np.log(probabilities.clip(min=LEAST_PROBABILITY))
            losses[site] = target.mean(each, truth, prediction.rows)
        return losses

    def chance(self, truth: np.ndarray) -> float:
        shares = np.unique(truth, return_counts=True)[1] / len(truth)
        return float(-shares @ np.log(shares))
