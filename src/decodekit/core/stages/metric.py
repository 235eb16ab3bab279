"""The contract of a metric."""

from typing import ClassVar, Literal

import numpy as np

from decodekit.core.data.prediction import Prediction
from decodekit.core.data.targets import Target


class Metric:
    """One number for how good a prediction is. Write `score`, or for speed `score_stack`."""

    greater_is_better: ClassVar[bool] = True
    # What it reads of a prediction besides the values. Decoders that lack it are not scored.
    # None asks for whatever the decoder gives, and "values" for nothing more.
    needs: ClassVar[Literal["values", "scores", "probabilities"] | None] = None
    # It scores only classes, or only continuous targets. None stands for both.
    only_for: ClassVar[Literal["classes", "numbers"] | None] = None
    # Intervals and the axes of figures end here.
    bounds: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    # It is a share of the trials: shown in percent, and never surer than a binomial.
    is_share: ClassVar[bool] = False
    # Each fold is scored apart, and the mean taken, as the scores of two fits are not comparable.
    by_fold: ClassVar[bool] = False
    # `score_stack` heeds the target's contexts, as through `target.mean`. If not, it is given the
    # trials of small cells several times.
    weighs_cells: ClassVar[bool] = False
    # For figures and the headline. The title is by default its name.
    title: ClassVar[str] = ""
    unit: ClassVar[str] = ""
    citation: ClassVar[str] = ""

    def score(self, truth: np.ndarray, prediction: Prediction) -> float:
        """Of some trials' labels or values and their prediction; NaN where it is undefined."""
        raise NotImplementedError

    def score_stack(self, truth: np.ndarray, prediction: Prediction, target: Target) -> np.ndarray:
        """Many at once: encoded truth, P x trials, and values, ... x P x trials, to ... x P.

        Both have a further axis, of outputs, if the target is continuous.
        """
        scores = np.empty(prediction.values.shape[: 1 - truth.ndim])
        for site in np.ndindex(scores.shape):
            one = prediction[site].with_probabilities()
            one.values = target.decode(one.values)
            scores[site] = self.score(target.decode(truth[site[-1]]), one)
        return scores

    def score_part(
        self, truth: np.ndarray, prediction: Prediction, target: Target, whole: np.ndarray
    ) -> np.ndarray:
        """As `score_stack`, of one fold, for the spread. `whole` is the truth of all folds."""
        return self.score_stack(truth, prediction, target)

    def chance(self, truth: np.ndarray) -> float | None:
        """What guessing scores. None stands for the score of the best constant guess."""
        return None

    def check(self, target: Target) -> None:
        """Raise `Unsuitable` if it cannot score such trials."""

    def misleads(self, target: Target) -> bool:
        """Whether a default metric should leave it to the next to be the primary one."""
        return False
