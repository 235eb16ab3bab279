"""Ways of dealing trials into folds. Without a seed, the dealing is consecutive."""

import warnings

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from decodekit.core.splitting import stretches
from decodekit.core.splitting.grouping import group_strata
from decodekit.numerics.classes import codes_of

SWEEPS = 2  # over the stretches, to even out the folds' classes; a third gains nothing


def stratified(strata: np.ndarray, n_folds: int, seed: int | None) -> np.ndarray:
    """The fold of each trial, with equal shares of each class."""
    if n_folds <= np.bincount(strata).max():
        return _assigned(
            StratifiedKFold(n_folds, shuffle=seed is not None, random_state=seed), strata
        )
    order = (
        np.arange(len(strata)) if seed is None else np.random.default_rng(seed).random(len(strata))
    )
    return np.argsort(np.lexsort((order, strata))) % n_folds


def grouped(strata: np.ndarray, groups: np.ndarray, n_folds: int, seed: int | None) -> np.ndarray:
    """The fold of each trial: whole groups, with the classes spread as evenly as that allows."""
    groups = codes_of(groups)
    if n_folds > groups.max():
        return groups
    if (labels := group_strata(strata, groups)) is not None:
        return stratified(labels, n_folds, seed)[groups]
    n_folds = max(2, min(n_folds, np.bincount(strata).max()))
    splitter = StratifiedGroupKFold(n_folds, shuffle=seed is not None, random_state=seed)
    return codes_of(_assigned(splitter, strata, groups))


def staggered(runs: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each trial's run, numbered anew so that the first stratum leads only in the earlier folds.

    If it led in every fold, and so in all training trials, a steady drift would give it away.
    """
    leading = np.unique(runs[strata == strata[runs.argmin()]])
    return np.where(runs == leading[(len(leading) - 1) // 2], runs.max() + 1, runs)


def in_stretches(
    sequence: np.ndarray, n_folds: int, seed: int, *, is_clustered: bool, is_repeat: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The fold and the stretch of each unit of a sequence of strata in time order.

    Stretches go whole to folds, but for the few units that must move to even out the strata. If
    there are fewer stretches than folds, neighbouring folds share one, unless labels are clustered.
    """
    rng, length = np.random.default_rng(seed), len(sequence)
    count = stretches.count_for(length)
    if count == 1 and not is_clustered:
        return stratified(sequence, n_folds, seed), np.zeros(length, int)
    # Further repeats begin elsewhere, so that their stretches differ.
    offset = int(rng.integers(length)) if is_repeat else 0
    sequence = np.roll(sequence, offset)
    if count < n_folds and not is_clustered:
        fold_of = stretches.even(length, n_folds)
        stretch_of = fold_of * count // n_folds
        places = np.arange(length) - np.searchsorted(fold_of, fold_of)
        in_turn = fold_of[np.lexsort((fold_of, places, stretch_of))]
        fold_of[np.lexsort((rng.random(length), sequence, stretch_of))] = in_turn
    else:
        if not is_clustered:  # more classes need longer stretches to have some of each
            count = round(count / np.clip(len(np.unique(sequence)) / 2, 1, 2))
        count = n_folds * max(1, round(count / n_folds))
        stretch_of = stretches.even(length, count)
        if is_clustered:
            stretch_of = stretches.cut_at_changes(sequence, count)
        fold_of = _evenest_folds(sequence, stretch_of, n_folds, rng)[stretch_of]
    _even_out(fold_of, sequence, n_folds, rng)
    stretch_of = 2 * stretch_of + (np.arange(length) < offset)  # the two ends are no neighbours
    return codes_of(np.roll(fold_of, -offset)), np.roll(stretch_of, -offset)


def _evenest_folds(
    sequence: np.ndarray, stretch_of: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """The fold of each stretch. Of every `n_folds` in a row, each fold gets one."""
    counts = np.zeros((stretch_of[-1] + 1, sequence.max() + 1))
    np.add.at(counts, (stretch_of, sequence), 1)
    rounds = counts.reshape(-1, n_folds, counts.shape[1])
    held, chosen = np.zeros(rounds.shape[1:]), np.zeros(rounds.shape[:2], int)
    for sweep in range(SWEEPS if len(rounds) > 1 else 0):
        for offered, folds in zip(rounds, chosen, strict=True):
            held[folds] -= offered * bool(sweep)
            tie_breaks = rng.random((n_folds, n_folds)) / n_folds
            folds[:] = linear_sum_assignment(offered @ held.T + tie_breaks)[1]
            held[folds] += offered
    return chosen.ravel() if len(rounds) > 1 else np.arange(n_folds)


def _even_out(
    fold_of: np.ndarray, sequence: np.ndarray, n_folds: int, rng: np.random.Generator
) -> None:
    """Move as few units as it takes for all folds to have equally many of each stratum."""
    shuffled, sizes = rng.permutation(len(sequence)), np.zeros(n_folds, int)
    for stratum in np.unique(sequence):
        members = shuffled[sequence[shuffled] == stratum]
        members = members[fold_of[members].argsort(kind="stable")]
        folds = fold_of[members]
        has = np.bincount(folds, minlength=n_folds)
        due = np.full(n_folds, len(members) // n_folds)
        # The remainder stays in folds that have it, and first in those that are smallest so far.
        due[np.lexsort((sizes, has <= due))[: len(members) % n_folds]] += 1
        is_surplus = np.arange(len(members)) - np.searchsorted(folds, folds) >= due[folds]
        fold_of[members[is_surplus]] = np.repeat(np.arange(n_folds), (due - has).clip(min=0))
        sizes += due


def _assigned(
    splitter: StratifiedKFold | StratifiedGroupKFold,
    strata: np.ndarray,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    fold_of = np.empty(len(strata), int)
    with warnings.catch_warnings():
        # Neither applies: the caller checks the folds, and these are classes however many.
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        for fold, (_, test) in enumerate(splitter.split(strata, strata, groups)):
            fold_of[test] = fold
    return fold_of
