"""Reads the variables of a published MAT layout, naming any that is not as published."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decodekit import Behaviour, DecodekitError, UnknownSeries
from decodekit.plugins._formats.mat import Struct, read_mat
from decodekit.tools import unknown


def misfit(problem: str) -> DecodekitError:
    return DecodekitError(f"the file does not have the published layout: {problem}", key="path")


def has_variables(path: Path, *names: str) -> bool:
    return path.suffix.lower() == ".mat" and set(names) <= set(read_mat(path))


def numbers(file: Struct, name: str, *shape: int | None) -> np.ndarray:
    """A numeric variable of this shape, where None is any size. A vector may lie either way."""
    values = file.need(name)
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf":
        raise misfit(f"{name} does not hold numbers")
    if len(shape) == 1 and min(values.shape) <= 1:
        values = values.ravel().astype(float)
    fits = all(wanted in (None, size) for wanted, size in zip(shape, values.shape, strict=False))
    if values.ndim != len(shape) or not fits:
        expected = " x ".join("n" if size is None else str(size) for size in shape)
        raise misfit(f"{name} is {' x '.join(map(str, values.shape))}, not {expected}")
    return values


def positions(values: np.ndarray, name: str, count: int) -> np.ndarray:
    """MATLAB's indices into `count` things, counted from 0."""
    if not ((values >= 1) & (values <= count) & (values % 1 == 0)).all():
        raise misfit(f"{name} must hold whole numbers from 1 to {count}")
    return values.astype(int) - 1


def texts(file: Struct, name: str) -> np.ndarray:
    """A cell or a character matrix as a vector of text."""
    values = np.ravel(np.asarray(file.need(name), dtype=object))
    if not all(isinstance(value, str) for value in values):
        raise misfit(f"{name} does not hold text")
    return values.astype(str)


def without_rest(table: pd.DataFrame, column: str) -> tuple[pd.DataFrame, list]:
    """The trials that are not the "do nothing" cue, however spelt, and the log of the others."""
    rest = table[column].str.lower().str.replace(r"[\s_-]", "", regex=True) == "donothing"
    reason = "the rest cue; `rest: true` keeps it"
    return table[~rest], [("trial", id_, reason) for id_ in table.index[rest]]


def spike_times(cell: Any, name: str) -> np.ndarray:
    if not isinstance(cell, np.ndarray) or cell.dtype.kind not in "iuf":
        raise misfit(f"{name} must be a cell of spike times")
    return cell.ravel()


def event_variable(align: str, variables: dict[str, str]) -> str:
    """Where this layout keeps the event that `align` names."""
    if align not in variables:
        raise DecodekitError(unknown("event in this layout", align, variables), key="align")
    return variables[align]


def series_in(struct: Struct, times: np.ndarray, name: str) -> Behaviour:
    """The variable of this name, if it has a value or a vector for each of `times`."""
    if name not in struct:
        raise UnknownSeries(unknown("variable", name, struct))
    values = np.asarray(struct[name])
    return Behaviour(name, values if values.shape[:1] == times.shape else values.T, times)
