"""Representational similarity: the distances between classes, and their fit to models."""

from collections.abc import Iterator
from dataclasses import field
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from decodekit import DecodekitError, Findings, Pipeline, Plot, Results, Scored, Study, plugin
from decodekit.plugins.analyses._distances import Contrasts, MeanDistance, distances
from decodekit.plugins.analyses._windows import WholeOrMoving
from decodekit.tools import circular_difference, directed_test, listing, long_table, spelled

FIT = "model_correlation"
STREAM = 17  # keeps its draws apart from the spec's other uses of the seed


@plugin
class Rsa(WholeOrMoving):
    """Cross-validated squared distances between all classes, and their fit to model matrices.

    It needs no decoder. Classes that do not differ have a distance of 0 on average.

    distance: `mahalanobis` whitens by the training trials' noise; `euclidean` does not.
    shrinkage: of the noise covariance to its diagonal, from 0 to 1; by default Ledoit and Wolf's.
    models: by name, a trial column with one value for each class, a mapping from each class to a
        value or a list of numbers, or a matrix of dissimilarities in the sorted classes' order.
    """

    distance: Literal["mahalanobis", "euclidean"] = "mahalanobis"
    shrinkage: Annotated[float, Field(ge=0, le=1)] | None = None
    models: dict[str, str | dict[Any, Any] | list[list[float]]] = field(default_factory=dict)

    citation = "Walther et al. 2016, NeuroImage 137:188"
    targets = ("classes",)
    uses_decoder = lists_predictions = False
    own_metric = "distance", MeanDistance
    greater_is_better: ClassVar[dict[str, bool]] = {FIT: True}

    def own_decoder(self) -> Contrasts:
        return Contrasts(distance=self.distance, shrinkage=self.shrinkage)

    def check(self, study: Study, pipeline: Pipeline) -> None:
        super().check(study, pipeline)
        self._models(study)

    def nulls_in_words(self) -> list[str]:
        own = "Spearman's correlations with models were tested by permuting the models' classes."
        return super().nulls_in_words() + [own] * bool(self.models)

    def conclude(self, study: Study, findings: Findings, problems: list[Scored]) -> Findings:
        (scored,), classes = problems, study.target.classes
        times, matrices = study.time_columns(self.windows(study)), _mean_over_folds(scored)
        axes = [times, {"label": classes}, {"other": classes}]
        findings.tables["rdm"] = long_table(axes, {"distance": matrices})
        if models := self._models(study):
            values = self._fits(study, scored, matrices, np.stack(list(models.values())))
            lines = long_table([{"model": list(models)}, times, {}], values).assign(metric=FIT)
            findings.summary = pd.concat([findings.summary, lines], ignore_index=True)
        return findings

    def _fits(
        self, study: Study, scored: Scored, matrices: np.ndarray, models: np.ndarray
    ) -> dict[str, Any]:
        """Spearman's correlation, models x windows x 1, tested by renaming the classes."""
        count = self.permutations if scored.nulls else 0
        orders = np.tile(np.arange(models.shape[1]), (1 + count, 1))
        orders[1:] = np.random.default_rng(study.seed_for(STREAM)).permuted(orders[1:], axis=1)
        first, second = np.triu_indices(models.shape[1], 1)
        ranks = np.zeros(models.shape)
        ranks[:, first, second] = ranks[:, second, first] = _unit_ranks(models[:, first, second])
        measured = _unit_ranks(matrices[:, first, second])
        fits = np.stack([ranks[:, o[first], o[second]] @ measured.T for o in orders], axis=-1)
        observed, null = fits[:, :, None, 0], fits[:, :, None, 1:]
        values = {"mean": observed, "chance": 0.0}
        if count:
            signs = (1, -1) if self.two_sided else (1,)
            values["p"], values["p_corrected"] = directed_test(
                observed, [null], self.correction, signs
            )
        return values

    def _models(self, study: Study) -> dict[str, np.ndarray]:
        found = {}
        for name, given in self.models.items():
            try:
                found[name] = _dissimilarities(study, given)
            except DecodekitError as error:
                raise type(error)(f"the model {name}: {error}", key=("models", name)) from None
        return found

    @classmethod
    def figures(cls, results: Results) -> Iterator[Plot]:
        from decodekit.plugins.analyses._figures import distances

        yield from distances.draw(results)


def _mean_over_folds(scored: Scored) -> np.ndarray:
    """Windows x classes x classes, each over the folds that test both."""
    target, sums, counts = scored.problem.target, 0, 0
    for prediction in scored.predictions:
        for _, _, fold in prediction.by_fold():
            own = distances(target.encoded[None, fold.rows], fold, target)[:, 0]
            sums, counts = sums + np.nan_to_num(own), counts + ~np.isnan(own)
    with np.errstate(invalid="ignore"):
        return np.divide(sums, counts)


def _unit_ranks(values: np.ndarray) -> np.ndarray:
    """Centred and of length 1 along the last axis, so that products are correlations."""
    ranks = rankdata(values, axis=-1) - (values.shape[-1] + 1) / 2
    with np.errstate(invalid="ignore"):
        return ranks / np.linalg.norm(ranks, axis=-1, keepdims=True)


def _dissimilarities(study: Study, given: str | dict | list) -> np.ndarray:
    count = len(study.target.classes)
    if isinstance(given, list):
        is_square = len(given) == count and all(len(row) == count for row in given)
        if not is_square or not np.allclose(given, np.transpose(given)) or np.diag(given).any():
            raise DecodekitError(
                f"give a symmetric matrix with zeros on its diagonal, and a row for each of "
                f"{listing(study.target.classes)}"
            )
        matrix = np.array(given)
    elif isinstance(given, dict):
        matrix = _apart(_of_classes(study, given), period=None)
    else:
        values, codes = study.conditions([given], "models")[given], study.target.encoded
        if values.groupby(codes).nunique().max() > 1:
            raise DecodekitError(f"column {given!r} has several values within one class")
        own = values.groupby(codes).first().tolist()
        period = study.target.period
        is_label = (
            period
            and values.dtype.kind in "iuf"
            and np.allclose(np.mod(own, period), study.target.classes)
        )
        matrix = _apart(own, period if is_label else None)
    matrix = matrix / (abs(matrix).max() or 1)
    matrix = matrix.round(9)  # so that equal distances tie
    if not np.ptp(matrix[np.triu_indices(count, 1)]):
        raise DecodekitError(f"all pairs of the {count} classes are equally far apart in it")
    return matrix


def _of_classes(study: Study, given: dict) -> list:
    by_name = {spelled(name): value for name, value in given.items()}
    names = list(map(spelled, study.target.classes))
    if missing := [name for name in names if name not in by_name]:
        raise DecodekitError(f"it lacks the classes {listing(missing)}")
    return [by_name[name] for name in names]


def _apart(values: list, period: float | None) -> np.ndarray:
    """Numbers by their distance, and names by whether they differ."""
    if all(isinstance(value, str) for value in values):
        return np.not_equal.outer(values, values).astype(float)
    try:
        points = np.array(values, float).reshape(len(values), -1)
    except (TypeError, ValueError):
        raise DecodekitError("give all classes names, or equally many numbers") from None
    return abs(circular_difference(points, points.T, period)) if period else cdist(points, points)
