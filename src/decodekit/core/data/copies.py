"""Finds trials that are stored more than once, as after resampling or joining a file twice."""

from collections import defaultdict

import numpy as np

from decodekit.core.basics.fingerprint import digest

FIRST_LOOK = 4  # channels, which tell most trials apart without reading the rest
REFERENCE_TRIALS, REFERENCE_VALUES = 256, 2048  # enough to know how common each value is
COINCIDENCES = 0.01  # at most so many datasets have equal trials that pass for copies by luck


def originals(X: np.ndarray) -> np.ndarray:
    """For each of trials x channels x bins, the first trial of which it is a copy, or itself.

    The counts of a few units are often equal by luck, and so are blank trials. Those are no copies.
    """
    first = np.arange(len(X))
    if not (sets := _equal_trials(X)):
        return first
    rows = np.unique(np.linspace(0, len(X) - 1, REFERENCE_TRIALS).astype(int))
    step = -(-X[0].size // REFERENCE_VALUES)
    reference = np.array([X[row].ravel()[::step] for row in rows])
    for members in sets:
        values, others = X[members[0]].ravel(), reference[~np.isin(rows, members)]
        shares = ((others == values[::step]).sum(axis=0) + 1) / (len(others) + 1)
        is_unlikely = np.log(shares).sum() < np.log(COINCIDENCES / len(X) ** 2)
        if is_unlikely and (values != values[0]).any():
            first[members] = members[0]
    return first


def _equal_trials(X: np.ndarray) -> list[list[int]]:
    glimpses = np.ascontiguousarray(X[:, :: -(-X.shape[1] // FIRST_LOOK)]).reshape(len(X), -1)
    keys = glimpses.view(f"V{glimpses[0].nbytes}").ravel()
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    by_content = defaultdict(list)
    for row in np.flatnonzero(counts[which] > 1).tolist():
        by_content[digest(X[row].tobytes())].append(row)
    return [rows for rows in by_content.values() if len(rows) > 1]
