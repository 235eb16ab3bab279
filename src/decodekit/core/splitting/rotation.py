"""The null of a smooth target: circular shifts in time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from decodekit.core.basics.seeds import derived_seed
from decodekit.core.splitting import stretches
from decodekit.core.splitting.folds import Split
from decodekit.core.splitting.grouping import crossed
from decodekit.core.splitting.splitter import Splitter

# It shifts up to so many pieces, each at least so many times as long as the target's memory.
PIECES, MEMORIES_A_PIECE = 20, 5


@dataclass(frozen=True)
class Rotation:
    """Rotates each piece of time by its own random amount. It serves in place of an `Exchange`.

    One rotation of the whole would tear a trend from the drift that shares it, and make p too
    small. So would leaving out the short shifts: the true order must be one among equals.
    """

    splitter: Splitter
    pieces: np.ndarray  # of each row

    @classmethod
    def of(cls, splitter: Splitter, split: Split) -> Self:
        """Within each fold's test rows, and within those that are only trained on."""
        assert splitter.pace
        order, parts = splitter.order, split.fold_of.copy()
        others, n_folds = order[splitter.trains_only[order]], parts.max() + 1
        parts[others] = n_folds + stretches.even(len(others), n_folds)
        pieces, names = np.zeros(len(parts), int), np.unique(parts[order])
        for name in names:
            rows = order[parts[order] == name]
            allowed = len(rows) // (MEMORIES_A_PIECE * max(1, splitter.pace.memory))
            count = np.clip(allowed, 1, -(-PIECES // len(names)))
            pieces[rows] = pieces.max() + 1 + stretches.even(len(rows), count)
        return cls(splitter, pieces)

    def orders(self, count: int, *stream: int) -> np.ndarray:
        """`count` x rows. An order names, for each row, the row whose value it takes."""
        order, rng = (
            self.splitter.order,
            np.random.default_rng(derived_seed(self.splitter.seed, *stream)),
        )
        orders = np.tile(np.arange(len(self.pieces), dtype=np.int32), (count, 1))
        for piece in np.unique(self.pieces[order]):
            rows = order[self.pieces[order] == piece]
            for one, shift in zip(orders, rng.integers(len(rows), size=count), strict=True):
                one[rows] = np.roll(rows, shift)
        return orders

    def among(self, rows: np.ndarray) -> Self:
        """Where these rows take values only from each other."""
        return type(self)(
            self.splitter, crossed(self.pieces, np.isin(range(len(self.pieces)), rows))
        )

    def share_kept(self, rows: np.ndarray) -> float:
        return 0.0
