"""Rules that take some of the trials `rows`, and keep their order. `strata` is of all trials."""

from typing import Any

import numpy as np

from decodekit.core.splitting.grouping import Grouping, group_strata


def at_most(counts: Any, rows: np.ndarray, strata: np.ndarray, seed: int) -> np.ndarray:
    """At random, no more than `counts` of a stratum: one number, or one for each."""
    rng, limits = np.random.default_rng(seed), np.broadcast_to(counts, strata.max() + 1)
    own, is_kept = strata[rows], np.zeros(len(rows), bool)
    for stratum in np.flatnonzero(np.bincount(own)):
        is_kept[rng.permutation(np.flatnonzero(own == stratum))[: limits[stratum]]] = True
    return rows[is_kept]


def equally_many(rows: np.ndarray, strata: np.ndarray, seed: int, tolerance: float) -> np.ndarray:
    """As many of each stratum as the smallest has, if any has over `tolerance` times that."""
    sizes = np.bincount(strata[rows])
    sizes = sizes[sizes > 0]
    if not len(rows) or sizes.max() <= tolerance * sizes.min():
        return rows
    return at_most(sizes.min(), rows, strata, seed)


def in_shares_of(
    model: np.ndarray, rows: np.ndarray, strata: np.ndarray, seed: int, tolerance: float = 1
) -> np.ndarray:
    """With the strata in the shares that they have among the strata `model`.

    Nothing is left out if no stratum is over `tolerance` times as well kept as another.
    """
    in_pool, in_rows = (np.bincount(s, minlength=strata.max() + 1) for s in (model, strata[rows]))
    left = in_rows[in_pool > 0] / in_pool[in_pool > 0]
    if left.min() == 0 or left.max() <= tolerance * left.min():
        return rows
    return at_most(np.ceil(left.min() * in_pool - 1e-9).astype(int), rows, strata, seed)


def share_of(
    share: float, rows: np.ndarray, strata: np.ndarray, grouping: Grouping, seed: int | None
) -> np.ndarray:
    """Marks that share of each stratum, in whole groups. Without a seed, the first ones."""
    units, rng = grouping.units(rows), np.random.default_rng(seed)
    of_unit = group_strata(strata[rows], units)
    if of_unit is None:  # groups hold several strata, so any group will do
        of_unit = np.zeros(units.max() + 1, int)
    taken = []
    for stratum in np.unique(of_unit):
        members = np.flatnonzero(of_unit == stratum)
        members = members if seed is None else rng.permutation(members)
        taken.append(members[: max(1, round(share * len(members)))])
    return np.isin(units, np.concatenate(taken))
