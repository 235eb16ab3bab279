"""The spec's `cv` keys."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from decodekit.core.basics.parameters import STRICT
from decodekit.core.basics.units import Seconds


class Cv(BaseModel):
    """How trials are split.

    folds: a number, or `loo` to leave one trial (or group) out.
    repeats: how often to split anew.
    shuffle: true ignores the order of the trials; false takes consecutive pieces of each class.
    group_by: trial columns whose groups are never split.
    calibration: a share of trials set aside, on which all stages before the decoder are fitted.
    gap: seconds on each side of the tested trials or bins that are left out of training. For a
        continuous target, by default the time in which it forgets its value.
    balance: true subsamples each training set to equally large classes. With trial columns, the
        cells of label x those columns count equally, in training, testing and the null.
    per_class: each repeat uses only this many trials of each class, drawn anew.
    """

    model_config = STRICT

    folds: Annotated[int, Field(ge=2)] | Literal["loo"] = 10
    repeats: Annotated[int, Field(gt=0, le=10_000)] = 1
    shuffle: bool | None = None
    group_by: str | list[str] | None = None
    calibration: Annotated[float, Field(gt=0, lt=1)] | None = None
    gap: Annotated[Seconds, Field(ge=0)] | None = None
    balance: bool | str | list[str] = False
    per_class: Annotated[int, Field(ge=2)] | None = None

    @property
    def balanced_columns(self) -> list[str]:
        if isinstance(self.balance, bool):
            return []
        return [self.balance] if isinstance(self.balance, str) else self.balance

    @property
    def has_given_folds(self) -> bool:
        """The default number adapts to the groups of `group_by`, and a given one does not."""
        return "folds" in self.model_fields_set
