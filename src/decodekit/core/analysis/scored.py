"""A problem's scores with their nulls, and the permutation tests of a row's problems."""

from dataclasses import dataclass
from math import lgamma, log

import numpy as np

from decodekit.core.analysis.assembly import Outputs, null_scores
from decodekit.core.analysis.significance import directed_test
from decodekit.core.analysis.tabulation import Tabulation
from decodekit.core.basics.seeds import Purpose, derived_seed
from decodekit.core.data.prediction import Prediction
from decodekit.core.evaluation.problem import Problem
from decodekit.core.evaluation.scoring import mean_of_defined
from decodekit.core.splitting.holding_out import HoldOutSplitter
from decodekit.core.splitting.nulls import exchange_for, is_thinned
from decodekit.numerics.classes import codes_of

# Two conditions train each other's decoders, so their scores agree more than draws that change the
# tested one alone. For codes that are unrelated, that doubles the variance of their mean at most.
DEPENDENCE = np.sqrt(2)
FEWEST_RENAMINGS = 1000  # of the classes in all conditions but one, for a test with any power


@dataclass(eq=False)
class Scored:
    """One problem of a row, as `Decoding.conclude` gets it.

    predictions: a stack for each repeat and draw, windows x test windows x trials.
    metrics: their names. `primary` is a position among them.
    mean: windows x test windows x metrics.
    nulls: by name, windows x test windows x draws x metrics. `rivals` is the same of those.
    """

    problem: Problem
    predictions: list[Prediction]
    metrics: list[str]
    primary: int
    mean: np.ndarray
    nulls: dict[str, np.ndarray]
    rivals: np.ndarray | None

    @classmethod
    def of(cls, problem: Problem, found: Tabulation, outputs: Outputs) -> "Scored":
        n_windows, splitter, nulls = len(found.mean), problem.splitter, {}
        if (permuted := null_scores(outputs, "labels", n_windows)) is not None:
            if is_thinned(splitter, permuted.shape[2]):
                permuted += found.by_luck()[:, :, None]
            nulls["labels"] = permuted
        if (turned := null_scores(outputs, "geometry", n_windows)) is not None:
            drawn = {"geometry": turned} | _relabelled(problem, found, turned.shape[2])
            nulls = {name: _widened(null, found) for name, null in drawn.items()}
        metrics = list(found.scorer.choices)
        primary = metrics.index(found.scorer.primary)
        rivals = null_scores(outputs, "rivals", n_windows)
        return cls(problem, found.predictions, metrics, primary, found.mean, nulls, rivals)


def tested_together(
    problems: list[Scored], signs: np.ndarray, correction: str, *, two_sided: bool
) -> np.ndarray:
    """Problems x 2 x windows x test windows x metrics: p, and p corrected over all but metrics.

    A score must beat each of its nulls. Problems without any have NaN.
    """
    p = np.full((len(problems), 2, *problems[0].mean.shape), np.nan)
    for names in {tuple(one.nulls) for one in problems} - {()}:
        at = [i for i, one in enumerate(problems) if tuple(one.nulls) == names]
        means = np.stack([problems[i].mean for i in at])
        nulls = [np.stack([problems[i].nulls[name] for i in at]) for name in names]
        for metric, sign in enumerate(signs):
            own = [null[..., metric] for null in nulls]
            directions = [sign, -sign] if two_sided else [sign]
            tests = directed_test(means[..., metric], own, correction, directions)
            p[at, ..., metric] = tests.swapaxes(0, 1)
    return p


def _relabelled(problem: Problem, found: Tabulation, count: int) -> dict[str, np.ndarray]:
    """The first predictions' scores against permuted labels, and perhaps renamed classes."""
    splitter, target, first = problem.splitter, problem.target, found.predictions[0]
    assert isinstance(splitter, HoldOutSplitter)
    orders = exchange_for(splitter, splitter.splits[0], count).orders(count, Purpose.PERMUTATIONS)
    truths = {"labels": target.permuted(orders[:, first.rows])}
    conditions = codes_of(splitter.conditions[first.rows])
    if conditions.max() * lgamma(target.n_outputs + 1) >= log(FEWEST_RENAMINGS):
        rng = np.random.default_rng(derived_seed(splitter.seed, Purpose.RENAMING))
        names = rng.random((count, conditions.max() + 1, target.n_outputs)).argsort()
        truths["classes"] = names[:, conditions, target.encoded[first.rows]]
    return {name: found.scorer.against(truth, first, target) for name, truth in truths.items()}


def _widened(null: np.ndarray, found: Tabulation) -> np.ndarray:
    centre = mean_of_defined(np.moveaxis(null, 2, 0))[:, :, None]
    return np.clip(centre + DEPENDENCE * (null - centre), *found.bounds)
