"""The ways to halve crossed conditions."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations
from math import comb
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.optimize import linear_sum_assignment

from decodekit import Findings, Problem, Study, Unsuitable, plugin
from decodekit.plugins.analyses._windows import WholeOrMoving
from decodekit.tools import listing, spelled

MOST_CONDITIONS = 64
MOST_IN_A_PARITY = 3
Columns = Annotated[list[str], Field(min_length=1)]


@dataclass(frozen=True)
class Dichotomy:
    name: str
    sides: np.ndarray  # 0 or 1, for each condition


@plugin
class Dichotomies(WholeOrMoving):
    """Decodes halves of the conditions from each other.

    most_dichotomies: beyond this many, those that are one column or the parity of some are taken,
        and others at random.
    """

    most_dichotomies: Annotated[int, Field(gt=0, le=10_000)] = 100

    targets = ("classes",)
    lists_predictions = False

    def halvings(self, study: Study, columns: list[str], *, hold_out: bool) -> list[Problem]:
        """Each condition is paired with its likest on the other side, and pairs are contexts."""
        conditions, codes = _crossed(study, columns)
        names, values, problems = _names(conditions), conditions.to_numpy(), []
        for dichotomy in self._dichotomies(conditions):
            first, second = (np.flatnonzero(dichotomy.sides == side) for side in (0, 1))
            n_differences = (values[first, None] != values[second]).sum(axis=2)
            second = second[linear_sum_assignment(n_differences)[1]]
            pairs = np.empty(len(names), object)
            pairs[first] = pairs[second] = names[first] + " against " + names[second]
            contexts, labels = pd.DataFrame({"pair": pairs[codes]}), dichotomy.sides[codes]
            problem = study.balanced_problem(contexts, labels, hold_out=hold_out)
            problems.append(problem.named(dichotomy=dichotomy.name))
        return problems

    def with_sides(self, study: Study, columns: list[str], findings: Findings) -> Findings:
        conditions = _crossed(study, columns)[0]
        names = _names(conditions)
        parts = [
            pd.DataFrame({"dichotomy": one.name, "condition": names, "side": one.sides})
            for one in self._dichotomies(conditions)
        ]
        findings.tables["dichotomies"] = pd.concat(parts, ignore_index=True)
        return findings

    def _dichotomies(self, conditions: pd.DataFrame) -> list[Dichotomy]:
        """Each by the side without the first condition, and the same in every session."""
        count, names = len(conditions), _names(conditions)
        takes_all = comb(count, count // 2) // 2 <= self.most_dichotomies
        sides = combinations(range(1, count), count // 2) if takes_all else _at_random(count)
        others = ((side, " + ".join(names[list(side)])) for side in sides)
        found: dict[tuple, Dichotomy] = {}
        for side, name in chain(_parities(conditions), others):
            found.setdefault(side, Dichotomy(name, np.isin(np.arange(count), side).astype(int)))
            if len(found) == self.most_dichotomies:
                break
        return list(found.values())


def _crossed(study: Study, columns: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """The conditions that occur, and each trial's position among them."""
    table = study.conditions(list(dict.fromkeys(columns)), "conditions")
    codes = table.groupby(list(table)).ngroup().to_numpy()
    conditions = table.iloc[np.unique(codes, return_index=True)[1]]
    if len(conditions) % 2 or not 4 <= len(conditions) <= MOST_CONDITIONS:
        raise Unsuitable(
            f"halving needs an even number of conditions, from 4 to {MOST_CONDITIONS}, but "
            f"{listing(columns)} cross into {len(conditions)}: {listing(_names(conditions))}"
        )
    return conditions, codes


def _names(conditions: pd.DataFrame) -> np.ndarray:
    return np.array(
        ["|".join(map(spelled, row)) for row in conditions.astype(object).to_numpy()], object
    )


def _parities(conditions: pd.DataFrame) -> Iterator[tuple[tuple[int, ...], str]]:
    """The halves that are a column of two values, or the parity of several, simplest first."""
    binary = {n: (v != v.iloc[0]).to_numpy() for n, v in conditions.items() if v.nunique() == 2}
    for size in range(1, min(len(binary), MOST_IN_A_PARITY) + 1):
        for names in combinations(binary, size):
            side = np.flatnonzero(np.logical_xor.reduce([binary[name] for name in names]))
            if 2 * len(side) == len(conditions):
                yield tuple(side.tolist()), " xor ".join(map(str, names))


def _at_random(count: int) -> Iterator[tuple[int, ...]]:
    rng = np.random.default_rng(0)
    while True:
        yield tuple(sorted((1 + rng.permutation(count - 1)[: count // 2]).tolist()))
