"""Names the trial columns that go with the label, since a decoder may be reading those."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from decodekit.core.data.columns import is_numeric, is_ragged
from decodekit.core.evaluation.study import Study
from decodekit.errors import listing
from decodekit.numerics.classes import codes_of
from decodekit.numerics.runs import run_starts

STRONG = 0.5  # Cramér's V: of two equal classes, agreement in three trials of four
PERFECT = 1 - 1e-9
LUCK = 1e-3  # the p value below which a tie is named
MOST_VALUES = 20  # numbers with more are cut into ranges, and text with more is no condition
RANGES = 4
SAME_AS_LABEL = ("label", "event", "code", "condition")  # what readers call a label's source


def on_tied_columns(study: Study) -> list[str]:
    """Under `cv.balance`, those that still are once the cells count equally."""
    target, request, cv = study.splitter.target, study.source.request, study.cv
    if target.is_continuous:
        return []
    known = {*request.labels, *np.ravel(cv.group_by or []), *cv.balanced_columns}
    rows, weights, ties = target.rows, np.ones(len(target.rows)), {}
    if target.contexts is not None:
        weights = target.n_effective(rows) * target.equal_weights(target.encoded[None], rows)[0]
    for name, values in study.trials.table.items():
        if name in known or (codes := _conditions(values)) is None:
            continue
        strength = _strength(*(each[codes >= 0] for each in (target.encoded, codes, weights)))
        is_the_label = strength > PERFECT and (
            name in SAME_AS_LABEL or (not request.label and np.array_equal(values, target.values))
        )
        numbers_blocks = strength > PERFECT and len(run_starts(codes)) == len(set(codes))
        if strength >= STRONG and not (is_the_label or numbers_blocks):
            ties[name] = strength
    if not ties:
        return []
    named = listing(f"{name} ({ties[name]:.2f})" for name in sorted(ties, key=lambda n: -ties[n]))
    return [
        f"The label is strongly tied to other trial columns, by Cramér's V: {named}. A decoder may "
        "be reading those. Where they sometimes differ from it, `cv.balance` tells them apart"
    ]


def _conditions(values: pd.Series) -> np.ndarray | None:
    """A code for each trial, -1 for a blank; None for a clock, or a column of no conditions."""
    if is_ragged(values):
        return None
    codes, distinct = pd.factorize(values)
    if len(distinct) <= MOST_VALUES:
        return codes
    known = values[codes >= 0]
    if not is_numeric(values) or known.is_monotonic_increasing:
        return None
    edges = np.quantile(known, np.arange(1, RANGES) / RANGES, method="lower")
    codes[codes >= 0] = np.searchsorted(edges, known)
    return codes


def _strength(labels: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> float:
    """Cramér's V, or 0 if luck could explain it."""
    if not len(codes):
        return 0.0
    labels, codes = codes_of(labels), codes_of(codes)
    counts = np.zeros((labels.max() + 1, codes.max() + 1))
    np.add.at(counts, (labels, codes), weights)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / weights.sum()
    chi_square, (rows, columns) = ((counts - expected) ** 2 / expected).sum(), counts.shape
    if min(rows, columns) < 2 or chdtrc((rows - 1) * (columns - 1), chi_square) > LUCK:
        return 0.0
    return float(np.sqrt(chi_square / weights.sum() / (min(rows, columns) - 1)))
