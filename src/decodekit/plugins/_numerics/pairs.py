"""Support vector machines between pairs of classes, for every window of a stack.

Besides the axes of `stack`, Q counts machines and s the trials that one machine is trained on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from decodekit.plugins._numerics.hinge import TOLERANCE, HingeProblems

# Machines are solved in batches of about this many matrix entries, which stay in the cache.
BATCH_ENTRIES = 2**18


@dataclass(frozen=True)
class Pairs:
    """The training trials of Q machines. A positive margin favours a pair's first class."""

    members: np.ndarray  # Q x s positions of trials
    signs: np.ndarray  # Q x s: +1 for the first class, -1 for the second, then 0 for padding

    @classmethod
    def between(cls, labelings: np.ndarray, first: np.ndarray, second: np.ndarray) -> "Pairs":
        """For each labeling (P x m) in turn, one machine per pair. Class -1 is never used."""
        n_classes = max(first.max(), second.max()) + 1
        counts = np.stack([np.bincount(codes + 1, minlength=n_classes + 1) for codes in labelings])
        starts = counts.cumsum(axis=1)
        n_first, n_second = counts[:, first + 1, None], counts[:, second + 1, None]
        slots = np.arange((n_first + n_second).max())
        is_first, is_used = slots < n_first, slots < n_first + n_second
        ranks = slots + np.where(
            is_first, starts[:, first, None], starts[:, second, None] - n_first
        )
        order = np.argsort(labelings, axis=1, kind="stable")
        members = order[np.arange(len(order))[:, None, None], ranks * is_used]
        signs = np.where(is_first, 1.0, -1.0) * (is_used & (n_first > 0) & (n_second > 0))
        return cls(*(part.reshape(len(order) * len(first), -1) for part in (members, signs)))

    def fit(
        self,
        data: np.ndarray,
        costs: Sequence[float],
        *,
        is_kernel: bool,
        tolerance: float = TOLERANCE,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Multipliers (costs x W x Q x s) and offsets, from W x m x m kernels or W x m x d points.

        A machine that lacks one of its classes is all zeros.
        """
        duals = np.zeros((len(costs), len(data), *self.signs.shape))
        offsets = np.zeros(duals.shape[:-1])
        sizes = np.count_nonzero(self.signs, axis=1)
        by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        start, total = 0, len(by_size) * len(data)
        while start < total:
            size = sizes[by_size[start // len(data)]]
            stop = start + 1 + BATCH_ENTRIES // (size * (size if is_kernel else data.shape[2]))
            ranks, windows = np.divmod(np.arange(start, min(stop, total)), len(data))
            machines, start = by_size[ranks], stop
            members = self.members[machines, :size]
            rows = members + data.shape[1] * windows[:, None]
            if is_kernel:
                batch = data.take(rows[:, :, None] * data.shape[2] + members[:, None])
            else:
                batch = data.reshape(-1, data.shape[2]).take(rows, axis=0)
            problems = HingeProblems(batch, self.signs[machines, :size], is_kernel=is_kernel)
            for i, C in enumerate(costs):
                solved = problems.solve(C, tolerance)
                duals[i, windows, machines, :size], offsets[i, windows, machines] = solved
        return duals, offsets


def expand(members: np.ndarray, duals: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each machine's sum of its trials' `rows` (W x m x any) times `duals`, as W x any x Q."""
    (n_windows, n_machines, size), n_trials = duals.shape, rows.shape[1]
    columns = members + n_trials * np.arange(n_windows)[:, None, None]
    matrix = csr_array(
        (
            duals.astype(rows.dtype).ravel(),
            columns.ravel(),
            size * np.arange(duals[..., 0].size + 1),
        ),
        shape=(n_windows * n_machines, n_windows * n_trials),
    )
    sums = matrix @ rows.reshape(n_windows * n_trials, -1)
    return sums.reshape(n_windows, n_machines, -1).swapaxes(1, 2)


def contrasts(n_classes: int) -> np.ndarray:
    """Q x K for all pairs: +1 for each pair's first class and -1 for its second."""
    first, second = np.triu_indices(n_classes, 1)
    identity = np.eye(n_classes, dtype=np.float32)
    return identity[first] - identity[second]


def votes(margins: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The margins of all pairs (... x Q) to class scores (... x K), where `present`.

    A score is half of the duels won less those lost. The summed margins break ties.
    """
    signs = contrasts(present.shape[-1])
    flat = margins.reshape(-1, len(signs))
    total = flat @ signs
    if len(signs) > 1:
        total = np.sign(flat) @ signs + total / (2 * np.abs(total) + 2)
    return np.where(present, total.reshape(*margins.shape[:-1], -1) / 2, -np.inf)
