"""Cuts a sequence of labels, in time order, into stretches within which drift matters little."""

import numpy as np

LENGTH = 10  # of a stretch. Longer ones let more drift through, and shorter ones cost power.
# Over so many steps labels may resemble their neighbours: by habit, and by a slow bias.
MEMORIES = (2, 20)
# In standard errors. Randomised labels pass it about once in 40 times.
CLUSTERED = 2.3
# A cut may move by this share of a stretch, to where the labels on its sides are least alike.
REACH = 0.4
CUT_MEMORY = 3


def count_for(length: int) -> int:
    return max(1, round(length / LENGTH))


def even(length: int, count: int | None = None) -> np.ndarray:
    """The stretch of each position, with lengths as equal as can be."""
    return np.arange(length) * (count or count_for(length)) // max(1, length)


def even_within(parts: np.ndarray) -> np.ndarray:
    """As `even`, for the positions of each part on their own. Numbers start anew in each."""
    sizes = np.bincount(parts)
    place = parts.argsort(kind="stable").argsort() - (sizes.cumsum() - sizes)[parts]
    return place * np.round(sizes / LENGTH).clip(min=1).astype(int)[parts] // sizes[parts]


def cut_at_changes(sequence: np.ndarray, count: int) -> np.ndarray:
    """As `even`, but cut so that a stretch's neighbours give away little about its ends."""
    length = len(sequence)
    cuts, reach = np.flatnonzero(np.diff(even(length, count))) + 1, int(REACH * (length // count))
    likeness = np.zeros(length)  # of the labels on the two sides of a cut before each position
    for lag in range(1, min(length, 4 * CUT_MEMORY)):
        across = np.convolve(_agreement(sequence, lag), np.ones(lag))
        likeness[1:] += np.exp(-lag / CUT_MEMORY) * across
    candidates = cuts[:, None] + np.arange(-reach, reach + 1)
    cuts += likeness[candidates].argmin(axis=1) - reach
    return np.searchsorted(cuts, np.arange(length), side="right")


def clustering(sequence: np.ndarray) -> float:
    """By how many standard errors neighbours agree more than by luck, at either memory."""
    n, sizes = len(sequence), np.bincount(sequence)
    shares, lags = sizes / n, np.arange(1, min(n // 2, 3 * max(MEMORIES)) + 1)
    variance = (shares**2).sum() - 2 * (shares**3).sum() + (shares**2).sum() ** 2
    if variance <= 0 or not len(lags):
        return 0.0
    # In a random order of fixed counts, a label makes its own kind a little rarer elsewhere.
    expected = -(1 - (shares**2).sum()) / (n - 1)
    # The sums of `_agreement`, with the shares' part for all lags at once.
    same = np.array([np.count_nonzero(sequence[:-lag] == sequence[lag:]) for lag in lags.tolist()])
    so_far = np.concatenate([[0], shares[sequence].cumsum()])
    by_shares = so_far[n - lags] + so_far[n] - so_far[lags] - (n - lags) * (shares @ shares)
    agreements = same - by_shares
    excess = agreements - (n - lags) * expected
    weights = np.exp(-lags / np.array(MEMORIES)[:, None])
    return float((weights @ excess / np.sqrt(weights**2 @ (n - lags) * variance)).max())


def _agreement(sequence: np.ndarray, lag: int) -> np.ndarray:
    """Whether each label equals the one `lag` later, less what their classes' shares would give."""
    shares = np.bincount(sequence) / len(sequence)
    first, second = sequence[:-lag], sequence[lag:]
    return (first == second) - shares[first] - shares[second] + shares @ shares
