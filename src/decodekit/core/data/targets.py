"""What is decoded. The evaluation loop knows a dataset's labels only as a `Target`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from decodekit.core.data.prediction import Prediction
from decodekit.core.data.trials import plain_labels
from decodekit.errors import DecodekitError, TooFew, listing

# Classes are unequal when the largest has more than this many times the trials of the smallest.
MOST_EQUAL_RATIO = 1.1
# Numbers are measurements, not classes, when more than this share of them occur only once.
MOST_LONE_FRACTIONS, MOST_LONE_WHOLE_NUMBERS = 0.1, 0.5
# Up to this many distinct numbers are classes in any case.
FEW_FRACTIONS, FEW_WHOLE_NUMBERS = 8, 100


class Target(ABC):
    """One value for each trial.

    values: as the user knows them.
    encoded: as numbers, for arithmetic on many fits at once.
    strata: whole numbers from 0. Folds get equal shares of each.
    stratum_names: what messages call the strata.
    period: the values are angles that repeat after this much.
    is_continuous: they are numbers and not classes. Encoded, they have a last axis of `outputs`.
    contexts: under `cv.balance`, a number for each trial. A cell is a stratum in a context, and
        all cells count equally.
    """

    values: np.ndarray
    encoded: np.ndarray
    strata: np.ndarray
    stratum_names: np.ndarray
    period: float | None
    classes: Any  # None if it is continuous
    outputs: tuple[str, ...] = ()
    is_continuous: ClassVar[bool] = False
    contexts: Any = None
    context_names: Any = None

    @property
    def rows(self) -> np.ndarray:
        """The trials that have a value."""
        return np.arange(len(self.encoded))

    @property
    def n_varying(self) -> int:
        """How many of its outputs are not constant."""
        return 1

    def for_stages(self, values: np.ndarray) -> np.ndarray:
        """The classes that selectors and denoisers get for these training trials."""
        return values

    def completed(self, prediction: Prediction) -> Prediction:
        """A prediction in terms of all classes, if there are any."""
        return prediction

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """How many numbers a decoder's readout gives for a trial."""

    @property
    def is_unequal(self) -> bool:
        """Whether some strata have clearly more trials than others."""
        sizes = np.bincount(self.strata)
        return bool(sizes.max() > MOST_EQUAL_RATIO * sizes.min())

    def cells(self, strata: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        """For the trials `rows`, if they had these strata. Without contexts, just those."""
        if self.contexts is None:
            return strata
        return strata.astype(int) * len(self.context_names) + self.contexts[rows]

    def equal_weights(self, truth: np.ndarray, rows: Any) -> np.ndarray:
        """For encoded classes, P x trials: weights of sum 1 under which all cells count equally."""
        cells = self.cells(truth, rows)
        n_cells = int(cells.max()) + 1
        cells = cells + n_cells * np.arange(len(truth))[:, None]
        sizes = np.bincount(cells.ravel(), minlength=len(truth) * n_cells)
        n_present = np.count_nonzero(sizes.reshape(len(truth), -1), axis=1)[:, None]
        return 1 / (sizes[cells] * n_present)

    def mean(self, values: np.ndarray, truth: np.ndarray, rows: Any) -> np.ndarray:
        """Of ... x P x trials, over the trials; with contexts, over the cells' means."""
        if self.contexts is None:
            return values.mean(axis=-1)
        return np.einsum("...pm,pm->...p", values, self.equal_weights(truth, rows)).round(12)

    def n_effective(self, rows: np.ndarray) -> float:
        """How many trials that count alike would give as sure a mean as these."""
        if self.contexts is None:
            return len(rows)
        return 1 / float((self.equal_weights(self.encoded[None, rows], rows) ** 2).sum())

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        """`encoded`, with each trial given the value of the trial that `orders` names."""
        return self.encoded[orders]

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """The target of these trials alone."""

    @abstractmethod
    def encode(self, predicted: Any, n_trials: int) -> np.ndarray:
        """What a decoder's `predict` returned, checked and encoded."""

    @abstractmethod
    def decode(self, encoded: np.ndarray) -> np.ndarray:
        """The inverse of `encode`."""

    @abstractmethod
    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """The encoded predictions for a readout's ... x `n_outputs` numbers."""

    @abstractmethod
    def guesses(self, truth: np.ndarray) -> Prediction:
        """A stack, guesses x 1 x trials, of predictions for `truth` that ignore the data."""


@dataclass(eq=False)
class Classes(Target):
    """One of the sorted `classes` for each trial. It is encoded as its position among them."""

    classes: np.ndarray
    encoded: np.ndarray
    period: float | None = None
    contexts: Any = None
    context_names: Any = None

    def __post_init__(self) -> None:
        self.encoded = self.encoded.astype(np.int16 if len(self.classes) < 2**15 else np.int32)
        self.values = self.classes[self.encoded]
        self.strata, self.stratum_names = self.encoded, self.classes

    @classmethod
    def of(cls, labels: np.ndarray, period: float | None) -> Self:
        classes, encoded = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise TooFew(f"every trial has the label {classes[0]}", key="label")
        refuse_continuous(labels)
        return cls(classes, encoded, period)

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    def within(self, names: np.ndarray) -> Self:
        """With these as contexts too: text for each trial."""
        if self.contexts is not None and len(self.context_names) > 1:
            names = np.char.add(np.char.add(self.context_names[self.contexts], ", "), names)
        context_names, contexts = np.unique(names, return_inverse=True)
        return replace(self, contexts=contexts, context_names=context_names)

    def take(self, rows: np.ndarray) -> Self:
        present, encoded = np.unique(self.encoded[rows], return_inverse=True)
        return type(self)(self.classes[present], encoded, self.period)

    def encode(self, predicted: Any, n_trials: int) -> np.ndarray:
        predicted = plain_labels(predicted)
        if predicted.shape != (n_trials,) or not np.isin(predicted, self.classes).all():
            raise DecodekitError(
                f"`predict` must return one of the labels ({listing(self.classes)}) for each of "
                f"{n_trials} trials, but returned shape {predicted.shape}: "
                f"{listing(np.unique(predicted))}"
            )
        return np.searchsorted(self.classes, predicted).astype(self.encoded.dtype)

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        return self.classes[encoded]

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        if np.isnan(outputs.max()):
            raise FloatingPointError("the decoder's scores hold NaN")
        if outputs.shape[-1] == 2:  # many times faster than argmax over so short an axis
            return (outputs[..., 1] > outputs[..., 0]).astype(self.encoded.dtype)
        return outputs.argmax(axis=-1).astype(self.encoded.dtype)

    def guesses(self, truth: np.ndarray) -> Prediction:
        """Each class in turn for every trial, with the classes' shares as probabilities."""
        shape = self.n_outputs, 1, len(truth)
        shares = np.bincount(truth, minlength=self.n_outputs) / len(truth)
        with np.errstate(divide="ignore"):
            scores = np.broadcast_to(np.log(shares), (*shape, self.n_outputs))
        return Prediction(
            np.broadcast_to(np.arange(self.n_outputs)[:, None, None], shape),
            scores,
            probabilities=np.broadcast_to(shares, scores.shape),
            classes=self.classes,
        )

    def completed(self, prediction: Prediction) -> Prediction:
        """A prediction of some of the classes, in terms of all. The others are impossible."""
        if len(prediction.classes) == len(self.classes):
            return prediction
        known = np.searchsorted(self.classes, prediction.classes).astype(self.encoded.dtype)

        def widened(columns: np.ndarray | None, impossible: float) -> np.ndarray | None:
            if columns is None:
                return None
            wide = np.full((*columns.shape[:-1], self.n_outputs), impossible, columns.dtype)
            wide[..., known] = columns
            return wide

        return replace(
            prediction,
            values=known[prediction.values],
            scores=widened(prediction.scores, -np.inf),
            probabilities=widened(prediction.probabilities, 0),
            classes=self.classes,
        )


def refuse_continuous(labels: np.ndarray) -> None:
    """Numbers such as 22.5 may name classes, but then they repeat."""
    if labels.dtype.kind not in "iuf":
        return
    distinct, counts = np.unique(labels, return_counts=True)
    few, most_lone = FEW_WHOLE_NUMBERS, MOST_LONE_WHOLE_NUMBERS
    if (distinct % 1).any():
        few, most_lone = FEW_FRACTIONS, MOST_LONE_FRACTIONS
    if len(distinct) > few and (lone := (counts == 1).sum()) > max(1, most_lone * len(distinct)):
        raise DecodekitError(
            f"the labels look continuous: {len(labels)} trials have {len(distinct)} values, and "
            f"{lone} of those occur once. To decode numbers, give them as `target` in place of "
            "`label`, or use `dk.regressor`. If each is a class, give them as text",
            key="label",
        )
