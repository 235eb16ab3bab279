from dataclasses import field
from itertools import combinations
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from decodekit import Findings, Pipeline, Problem, Scored, Study, Unsuitable, plugin
from decodekit.plugins.analyses._conditions import AcrossConditions
from decodekit.plugins.analyses._windows import WholeOrMoving
from decodekit.tools import cleaned, column, contents, directed_test, long_table, spelled

MOST_GROUPS = 20
STREAM = 16  # keeps its draws apart from the spec's other uses of the seed


@plugin
class Populations(AcrossConditions, WholeOrMoving):
    """Compares groups of channels, such as areas or cell types, at equal numbers of channels.

    by: the channel column that names the groups. Channels where it is blank take no part.
    size: how many channels to draw from each group; by default as many as the smallest has.
        Smaller groups are left out.
    draws: how many random sets of channels each group's score is the mean of.
    shuffles: how often to deal the channels into groups at random, to test the differences;
        0 gives no p values.
    """

    by: str = field()
    size: PositiveInt | None = None
    draws: Annotated[int, Field(gt=0, le=1_000)] = 10
    shuffles: Annotated[int, Field(ge=0, le=10_000)] = 0

    lists_predictions = False

    def problems(self, study: Study) -> list[Problem]:
        groups, rng = self._groups(study), np.random.default_rng(study.seed_for(STREAM))
        size = self.size or min(map(len, groups.values()))
        pooled, shared = np.concatenate(list(groups.values())), self.problem(study)
        shuffled = rng.permuted(np.tile(pooled, (self.shuffles, 1)), axis=1)
        problems, first = [], 0
        for name, members in groups.items():
            places = first + _even_draws(len(members), size, self.draws, rng)
            rivals = np.sort(shuffled[:, places]).reshape(-1, size) if self.shuffles else None
            problems.append(shared.of_channels(np.sort(pooled[places]), rivals).named(group=name))
            first += len(members)
        return problems

    def check(self, study: Study, pipeline: Pipeline) -> None:
        super().check(study, pipeline)
        some = study.of_channels(self.posed(study)[0].channels[0])  # type: ignore[index]
        pipeline.check(some.info(self.windows(study)[0]))

    def notes(self, study: Study, pipeline: Pipeline) -> list[str]:
        size = self.posed(study)[0].channels.shape[1]  # type: ignore[union-attr]
        sizes = contents(cleaned(column(study.trials.channels, self.by, "by")))
        note = f"Groups by {self.by} are compared at {size} channels each. They have: {sizes}."
        return [*super().notes(study, pipeline), note]

    def nulls_in_words(self) -> list[str]:
        own = "Groups of channels were compared with groups that were dealt at random, two-sided."
        return super().nulls_in_words() + [own] * bool(self.shuffles)

    def conclude(self, study: Study, findings: Findings, problems: list[Scored]) -> Findings:
        pairs, primary = list(combinations(problems, 2)), problems[0].primary
        differences = np.stack([(a.mean - b.mean)[..., primary] for a, b in pairs])
        values = {"mean": differences, "chance": 0.0}
        if self.shuffles:
            null = np.stack([self._shuffled(a) - self._shuffled(b) for a, b in pairs])
            values["p"], values["p_corrected"] = directed_test(
                differences, [null], self.correction, (1, -1)
            )
        names = [f"{a.problem.names['group']} minus {b.problem.names['group']}" for a, b in pairs]
        lines = long_table([{"group": names}, study.time_columns(self.windows(study)), {}], values)
        lines["metric"] = f"{problems[0].metrics[primary]}_difference"
        findings.summary = pd.concat([findings.summary, lines], ignore_index=True)
        return findings

    def _shuffled(self, scored: Scored) -> np.ndarray:
        """The group's score in each shuffle: windows x 1 x shuffles."""
        assert scored.rivals is not None
        scores = scored.rivals[..., scored.primary]
        return scores.reshape(*scores.shape[:2], self.shuffles, -1).mean(axis=-1)

    def _groups(self, study: Study) -> dict[str, np.ndarray]:
        values = cleaned(column(study.trials.channels, self.by, "by")).reset_index(drop=True)
        members = values.groupby(values).indices
        groups = {spelled(name): at for name, at in members.items() if len(at) >= (self.size or 1)}
        if not 2 <= len(groups) <= MOST_GROUPS:
            raise Unsuitable(
                f"it needs 2 to {MOST_GROUPS} groups of {self.size or 1} or more channels, but "
                f"{self.by} has {contents(values)}"
            )
        return groups


def _even_draws(count: int, size: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Draws x `size` of `count` places, with each place used about equally often."""
    uses, drawn = np.zeros(count), []
    for _ in range(1 if size == count else draws):
        drawn.append((uses + rng.random(count)).argsort()[:size])
        uses[drawn[-1]] += 1
    return np.array(drawn)
