"""What a decoder said about some trials."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from scipy.special import softmax

Output = Literal["scores", "probabilities", "angles"]
_BY_TRIAL, _BY_CLASS = ("values", "angles"), ("scores", "probabilities")


@dataclass(eq=False)
class Prediction:
    """Of trials that the decoder was not trained on. What it does not give is None.

    values: the prediction for each trial; of a target with several outputs, trials x outputs.
    scores: trials x `classes`; higher is likelier.
    probabilities: trials x `classes`.
    angles: for each trial, an estimate that need not be one of the classes.
    rows, folds: each trial's position in the dataset, and the fold in which it was tested.

    A metric's `score` gets just that. Elsewhere it is a stack: the arrays have leading axes, such
    as windows, and `values` are encoded as by `Target.encode`.
    """

    values: np.ndarray
    scores: Any = None
    probabilities: Any = None
    _: KW_ONLY
    is_likelihood: bool = False  # the scores are log probabilities, up to a constant per trial
    is_continuous: bool = False  # encoded values have a last axis of outputs
    angles: Any = None
    classes: Any = None
    rows: Any = None
    folds: Any = None
    repeat: int = 0
    draw: int = 0

    def with_probabilities(self) -> Self:
        """A likelihood's are made only where they are needed, since they would triple a stack."""
        if not self.is_likelihood or self.scores is None:
            return self
        return replace(self, probabilities=softmax(self.scores.astype(float), axis=-1))

    @property
    def arrays(self) -> dict[str, Any]:
        """Those that have the leading axes, by name."""
        return {
            name: array for name in _BY_TRIAL + _BY_CLASS if (array := vars(self)[name]) is not None
        }

    def __getitem__(self, leading: Any) -> Self:
        """Part of a stack, by an index of its leading axes."""
        return replace(self, **{name: array[leading] for name, array in self.arrays.items()})

    def for_labelings(self, count: int) -> Self:
        """A stack of windows x test windows, the same along a third axis. Nothing is copied."""
        repeated: dict[str, Any] = {
            name: np.broadcast_to(array[:, :, None], (*array.shape[:2], count, *array.shape[2:]))
            for name, array in self.arrays.items()
        }
        return replace(self, **repeated)

    def of_trials(self, positions: np.ndarray | slice) -> Self:
        """Some of its trials, by their positions among them."""
        wide = ("values",) if self.is_continuous else _BY_CLASS
        taken = {
            name: array[..., positions, :] if name in wide else array[..., positions]
            for name, array in self.arrays.items()
        }
        return replace(self, rows=self.rows[positions], folds=self.folds[positions], **taken)

    def by_fold(self) -> Iterator[tuple[int, np.ndarray, Self]]:
        """Each fold's number, the positions of its trials, and their prediction."""
        for fold in np.unique(self.folds).tolist():
            positions = np.flatnonzero(self.folds == fold)
            first, last = positions[[0, -1]]
            is_unbroken = last - first == len(positions) - 1  # then nothing need be copied
            yield (
                fold,
                positions,
                self.of_trials(slice(first, last + 1) if is_unbroken else positions),
            )


def side_by_side(parts: Sequence[Prediction], axis: int) -> Prediction:
    """Stacks side by side along an axis of `values`, counted from the first."""
    if len(parts) == 1:
        return parts[0]
    arrays = [part.arrays for part in parts]
    together: dict[str, Any] = {
        name: np.concatenate([one[name] for one in arrays], axis) for name in arrays[0]
    }
    return replace(parts[0], **together)
