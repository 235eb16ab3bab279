"""From a dataset's columns to one label, or one value of a target, per trial."""

import re

import numpy as np
import pandas as pd

from decodekit.core.data.behaviour import output_names
from decodekit.core.data.columns import (
    as_numbers,
    cleaned,
    column,
    contents,
    is_numeric,
    is_ragged,
    spelled,
    with_label,
)
from decodekit.core.data.request import Request
from decodekit.core.data.trials import Trials, plain_labels
from decodekit.core.data.uncut import Uncut
from decodekit.errors import DecodekitError, unknown

# As a share of the period: lets -pi and pi be one class under `period: 6.283`.
SAME_ANGLE = 1e-4
SMALLEST_PERIOD_IN_DEGREES = 90
MAY_BE_AN_ANGLE = "the target spans about {:g}; if it is an angle, give `period`"


def labelled(source: Trials | Uncut, request: Request) -> tuple[pd.Series | None, float | None]:
    """Each trial's label, NaN where it has none, and the period that applies to them."""
    own = None if source.labels is None else _single(pd.Series(source.labels, name="label"))
    labels = _named(with_label(source.table, own), request.labels) if request.label else own
    if labels is None:
        return None, request.period or source.period
    # The dataset's period describes its own labels, and not another column.
    inherits = own is None or labels is own or same_angles(labels, own, source.period)
    inherits &= getattr(source, "target", None) is None
    period = request.period or (source.period if inherits else None)
    if period is None:
        return labels, None
    angles = as_numbers(labels)
    if angles is None:
        raise DecodekitError(
            f"period needs labels that are numbers, but they are {contents(labels)}", key="period"
        )
    if request.period or not getattr(source, "simulated", False):
        check_period(angles, period)
    return _wrapped(angles, period), period


def trial_values(source: Trials | Uncut, request: Request) -> pd.DataFrame | None:
    """Trials x outputs, NaN where blank, if the target is one value or vector for each trial."""
    table = source.table.reset_index(drop=True).rename(columns=str)
    if isinstance(source, Trials) and source.target is not None and not source.has_series:
        given = pd.DataFrame(source.target.reshape(len(table), -1), columns=list(source.outputs))
        table = table.assign(**given)
        if not request.target:
            return None if request.label else given.mask(np.isinf(given))
    found = {name: _columns_of(name, table) for name in request.targets}
    if not any(found.values()):
        return None
    for name in (name for name, columns in found.items() if not columns):
        raise DecodekitError(unknown("column", name, table), key="target")
    output_names("the target", sum(map(len, found.values())))  # refuses too many
    return pd.DataFrame({one: _numbers(table[one]) for some in found.values() for one in some})


def _columns_of(name: str, table: pd.DataFrame) -> list[str]:
    """A vector for each trial is stored as name_1, name_2."""
    parts = [one for one in table if re.fullmatch(rf"{re.escape(name)}_\d+", one)]
    return [name] if name in table else parts


def _numbers(values: pd.Series) -> pd.Series:
    numbers = None if is_ragged(values) else as_numbers(cleaned(values))
    if numbers is None:
        held = "several values per trial" if is_ragged(values) else contents(cleaned(values))
        raise DecodekitError(
            f"a target must be numbers, but {values.name} holds {held}. For classes, use `label`",
            key="target",
        )
    return numbers.astype(float).mask(np.isinf)


def as_array(labels: pd.Series) -> np.ndarray:
    """Labels without blanks as a plain array; whole numbers become integers."""
    values = plain_labels(labels.to_numpy())
    whole = (
        values.dtype.kind == "f"
        and (np.abs(values) < np.float64(2**53)).all()
        and not (values % 1).any()
    )
    return values.astype(int) if whole else values


def _named(table: pd.DataFrame, names: list[str]) -> pd.Series:
    parts = [_single(column(table, name, "label")) for name in names]
    if len(parts) == 1:
        return parts[0]
    crossed = pd.Series(["|".join(map(spelled, row)) for row in zip(*parts, strict=True)])
    return crossed.astype(object).mask(pd.concat(parts, axis=1).isna().any(axis=1))


def _single(values: pd.Series) -> pd.Series:
    if is_ragged(values):
        raise DecodekitError(
            f"the column {values.name!r} holds several values per trial, so it is not a label",
            key="label",
        )
    values = cleaned(values.reset_index(drop=True))
    return values.mask(np.isinf(values)) if values.dtype.kind == "f" else values


def same_angles(labels: pd.Series, own: pd.Series, period: float | None) -> bool:
    if period is None or not (is_numeric(labels) and is_numeric(own)):
        return False
    return np.allclose(_wrapped(labels, period), _wrapped(own, period), equal_nan=True)


def check_period(labels: pd.Series, period: float, what: str = "labels") -> None:
    values = np.unique(labels.dropna().astype(float))
    if len(values) < 2:
        return
    in_degrees = period >= SMALLEST_PERIOD_IN_DEGREES
    numbered = values[0] in (0, 1) and (np.diff(values) == 1).all()
    if numbered and (period % 1 or (in_degrees and 2 * len(values) < period)):
        cure = f"they look like class numbers; if evenly spaced, write period: {len(values)}"
    elif in_degrees and len(values) > 2 and np.abs(values).max() < 6.3 and (values % 0.25).any():
        cure = "they look like radians; write period: 6.283185, or 3.141593 for orientations"
    elif np.ptp(values) > 4 * period:
        cure = "they span many periods; give the period in their own unit"
    else:
        return
    raise DecodekitError(
        f"period {period:g} does not fit {what} from {values[0]:g} to {values[-1]:g}: {cure}",
        key="period",
    )


def _wrapped(labels: pd.Series, period: float) -> pd.Series:
    """Angles in [0, period). One that wraps onto another label takes exactly that value."""
    labels = labels.astype(float)
    values, tolerance = np.unique(labels.dropna()), SAME_ANGLE * period
    inside = (values >= 0) & (values < period - tolerance)
    anchors, moved = [*values[inside], 0.0], {}
    for value in values[~inside]:
        angle = (value + tolerance) % period - tolerance
        nearest = anchors[np.abs(np.subtract(anchors, angle)).argmin()]
        moved[value] = nearest if abs(nearest - angle) <= tolerance else round(angle, 10)
        anchors.append(moved[value])
    return labels.map(moved).fillna(labels).astype(float)
