"""Noise and signal correlations, before and after denoising."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.stats import wasserstein_distance

from decodekit import Findings, HeldOut, Pipeline, Plot, Results, Study, Unsuitable, plugin
from decodekit.plugins._numerics.correlation import expected_size, noise_and_signal
from decodekit.plugins.analyses._noise import NoiseAnalysis, result, stacked_by
from decodekit.plugins.analyses._weights import (
    check_decoders,
    named_decoders,
    type_of,
    weight_angles,
)

HISTOGRAM_EDGES = np.linspace(-1, 1, 81).round(3)
# Most of it goes to the sorted copies behind the Wasserstein distance.
BYTES_PER_MATRIX_ENTRY = 80


@plugin
class Correlations(NoiseAnalysis):
    """Noise and signal correlations of all channel pairs, before and after any denoiser.

    over: `counts` correlates each trial's total over the window; `bins` takes every bin of every
        trial as a sample.
    max_channels: the table and the figure show the pairs of at most this many evenly spaced
        channels. The summary and the histograms always cover all pairs.
    decoders: two or more linear decoders, whose pooling weights are compared by their angles.
    """

    over: Literal["counts", "bins"] = "counts"
    max_channels: Annotated[int, Field(ge=2)] = 128
    decoders: Annotated[list[str | dict[str, Any]], Field(min_length=2)] | None = None

    # Across sessions, the question is whether there are more correlations than by chance.
    greater_is_better: ClassVar[dict[str, bool]] = {
        f"{kind}noise_correlation{stage}": True
        for kind in ("", "abs_")
        for stage in ("", "_before")
    }

    def check(self, study: Study, pipeline: Pipeline) -> None:
        super().check(study, pipeline)
        info = pipeline.check(study.info(study.whole))
        if info.n_channels < 2:
            raise Unsuitable("correlations need at least two channels")
        if _degrees_of_freedom(study.target.encoded[study.held_out_rows(pipeline)[1]]) < 2:
            raise Unsuitable("noise correlations need repeated trials of a class")
        check_decoders(named_decoders(self.decoders or []), info)

    def memory(self, study: Study, pipeline: Pipeline) -> int:
        size = study.held_out_size(pipeline)
        pairs = size.channels**2
        if pipeline.preprocess or pipeline.denoiser:
            before = (
                pipeline.selector.example.k if pipeline.selector else study.trials.data.shape[1]
            )
            pairs = max(pairs, before**2)
        samples = size.trials * (size.channels if self.over == "counts" else size.features)
        return 2 * size.bytes + 16 * samples + BYTES_PER_MATRIX_ENTRY * pairs

    def own_stages(self) -> list[tuple[str, str]]:
        return [("decoder", type_of(entry)) for entry in self.decoders or []]

    def measure(self, study: Study, pipeline: Pipeline, held: HeldOut) -> Findings:
        codes, info = study.target.encoded[held.rows], held.info
        assert info.channels is not None
        floor = expected_size(_degrees_of_freedom(codes)) if self.over == "counts" else np.nan
        stages = {"before": self._pairs(held.before, codes, held.channels)}
        if pipeline.preprocess or pipeline.denoiser:
            stages["after"] = self._pairs(held.after, codes, info.channels.index)
            rows = stages["after"].results(floor) + stages["after"].changes(stages["before"])
            rows += stages["before"].results(floor, "_before")
        else:
            rows = stages["before"].results(floor)
        tables = {
            "correlations": stacked_by(
                "stage", {s: p.table(self.max_channels) for s, p in stages.items()}
            ),
            "correlation_histogram": stacked_by(
                "stage", {s: p.histogram() for s, p in stages.items()}
            ),
        }
        if self.decoders:
            decoders = named_decoders(self.decoders, study.seed_for())
            y = study.trials.labels[held.rows]
            angles = weight_angles(decoders, held.after, y, info)
            for pair, values in angles.groupby("pair", sort=False)["angle"]:
                rows.append(result("weight_angle", values, pair=pair))
            tables["weight_angles"] = angles
        return Findings(pd.DataFrame(rows), tables=tables)

    def _pairs(self, X: np.ndarray, codes: np.ndarray, ids: pd.Index) -> "Pairs":
        samples = X.sum(axis=2, keepdims=True, dtype=float) if self.over == "counts" else X
        upper = np.triu_indices(len(ids), 1)
        noise, signal = noise_and_signal(samples, codes)
        return Pairs(ids, noise[upper], signal[upper])

    @classmethod
    def figures(cls, results: Results) -> Iterator[Plot]:
        from decodekit.plugins.analyses._figures import correlations, weight_angles

        yield from correlations.draw(results)
        yield from weight_angles.draw(results)


@dataclass(frozen=True)
class Pairs:
    """The upper triangles of the two correlation matrices."""

    ids: pd.Index
    noise: np.ndarray
    signal: np.ndarray

    def results(self, floor: float, suffix: str = "") -> list[dict[str, Any]]:
        return [
            result(f"noise_correlation{suffix}", self.noise, chance=0.0),
            result(f"abs_noise_correlation{suffix}", np.abs(self.noise), chance=floor),
            result(f"signal_correlation{suffix}", self.signal),
            result(f"wasserstein{suffix}", _distance(self.noise, self.signal)),
        ]

    def changes(self, before: "Pairs") -> list[dict[str, Any]]:
        rows = [result("wasserstein_change", _distance(self.noise, before.noise))]
        if self.ids.equals(before.ids):
            signals = pd.DataFrame({"before": before.signal, "after": self.signal})
            rows.append(result("signal_similarity", signals.corr().iloc[0, 1]))
        return rows

    def table(self, most: int) -> pd.DataFrame:
        shown = np.zeros(len(self.ids), bool)
        shown[np.linspace(0, len(shown) - 1, min(most, len(shown))).round().astype(int)] = True
        first, second = np.triu_indices(len(shown), 1)
        kept = shown[first] & shown[second]
        pairs = {"channel_1": self.ids[first[kept]], "channel_2": self.ids[second[kept]]}
        return pd.DataFrame(pairs | {"noise": self.noise[kept], "signal": self.signal[kept]})

    def histogram(self) -> pd.DataFrame:
        counts = {
            name: np.histogram(values[np.isfinite(values)], HISTOGRAM_EDGES)[0]
            for name, values in {"noise": self.noise, "signal": self.signal}.items()
        }
        return pd.DataFrame({"low": HISTOGRAM_EDGES[:-1], "high": HISTOGRAM_EDGES[1:]} | counts)


def _degrees_of_freedom(codes: np.ndarray) -> int:
    return len(codes) - len(np.unique(codes))


def _distance(*samples: np.ndarray) -> float:
    first, second = (values[np.isfinite(values)] for values in samples)
    return wasserstein_distance(first, second) if len(first) and len(second) else np.nan
