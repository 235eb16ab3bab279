"""What a model's training values were like, so that values of another kind are refused."""

from dataclasses import dataclass

import numpy as np

from decodekit.core.data.view import as_float
from decodekit.errors import DecodekitError

VALUES_READ = 2**18
STRETCH_BINS, FIRST_BINS = 50, 200
ENOUGH_TRIALS = 10
# So many values above zero have no common divisor by chance.
ENOUGH_VALUES = 30
# The level may differ this many times from the training trials': in enough trials, and in fewer.
MOST_LEVEL_RATIO, MOST_LEVEL_RATIO_OF_FEW = 8, 100
MOST_NEGATIVE_SHARE = 0.1


@dataclass(frozen=True)
class ValueProfile:
    """What is None is not known."""

    signed: bool | None = None
    whole: bool | None = None
    divisor: int | None = None  # the greatest common one of whole values
    level: float | None = None  # the median over trials of their mean absolute value

    @classmethod
    def of(cls, X: np.ndarray) -> "ValueProfile":
        return cls._of_sample(_sample(X))

    @classmethod
    def _of_sample(cls, sample: np.ndarray) -> "ValueProfile":
        whole = _is_whole(sample)
        level = float(np.median(np.abs(sample).mean(axis=1)))
        return cls(bool(sample.min() < 0), whole, _divisor(sample) if whole else None, level)

    def check_counts(self, X: np.ndarray) -> None:
        """The part of `check` that holds for any single value."""
        if self.whole and self.signed is False and (X.min() < 0 or not _is_whole(X)):
            found = "negative values" if X.min() < 0 else "fractions"
            raise DecodekitError(
                f"the model was fitted on counts, but the data has {found}. "
                "Give it counts per bin, not rates, z-scores or a continuous signal"
            )

    def check(self, X: np.ndarray, *, are_counts: bool = False) -> None:
        """Refuse trials in another unit. `are_counts` vouches for fractions, such as means."""
        sample = _sample(X)
        self.check_counts(np.floor(sample) if are_counts else sample)
        if difference := self._difference(sample):
            raise DecodekitError(
                f"the data is not in the unit that the model was fitted on: {difference}. "
                "Convert it, or fit the model on data in this unit"
            )

    def check_series(self, bins: np.ndarray) -> None:
        """Another unit shows from the start, and a burst of activity does not."""
        self.check_counts(_sample(stretches := as_stretches(bins)))
        length = max(1, min(len(bins), FIRST_BINS) // ENOUGH_TRIALS)
        first = bins[: length * min(len(bins), ENOUGH_TRIALS)].reshape(-1, length * bins[0].size)
        if self._difference(as_float(first)):
            self.check(stretches)

    def _difference(self, sample: np.ndarray) -> str:
        new = self._of_sample(sample)
        if self.signed is False and new.signed and (sample < 0).mean() > MOST_NEGATIVE_SHARE:
            return "it has many negative values, and the training data had none"
        if self.divisor == 1 and new.divisor and new.divisor > 1:
            return f"all its values are multiples of {new.divisor}, as rates are, not counts"
        is_rate = self.signed is False and (self.whole is False or (self.divisor or 1) > 1)
        if is_rate and new.divisor == 1:
            return "it holds counts, and the training data held rates or other values"
        if not (self.level and new.level):
            return ""
        ratio = new.level / self.level
        most = MOST_LEVEL_RATIO if len(sample) >= ENOUGH_TRIALS else MOST_LEVEL_RATIO_OF_FEW
        # Counts have no smaller unit, so fewer of them are just a quiet population.
        if ratio > most or (ratio < 1 / most and not (self.whole and not self.signed)):
            return f"its values are {ratio:.3g} times the size of the training data's"
        return ""


def as_stretches(bins: np.ndarray) -> np.ndarray:
    """Of a series, runs of bins that can stand for trials: a single bin is often empty."""
    length = min(len(bins), STRETCH_BINS)
    step = max(length, len(bins) * length * bins[0].size // VALUES_READ)
    return np.array(
        [bins[first : first + length] for first in range(0, len(bins) - length + 1, step)]
    )


def _sample(X: np.ndarray) -> np.ndarray:
    """Evenly spaced trials, each flattened."""
    count = max(ENOUGH_TRIALS, VALUES_READ // X[0].size)
    some = X[:: max(1, len(X) // count)]
    return as_float(some).reshape(len(some), -1)


def _is_whole(values: np.ndarray) -> bool:
    """Up to rounding error, as in 3 / 0.1."""
    return bool((np.abs(values - np.rint(values)) <= 1e-6 * np.abs(values)).all())


def _divisor(whole: np.ndarray) -> int | None:
    values = np.rint(np.abs(whole[whole != 0]))
    if len(values) < ENOUGH_VALUES or values.min() == values.max() or values.max() > 2**53:
        return None
    return 1 if values.min() == 1 else int(np.gcd.reduce(values.astype(np.int64)))
