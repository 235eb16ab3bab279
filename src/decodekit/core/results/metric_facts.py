"""What results remember of their metrics, so that they can be read without the plugins."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from decodekit.core.registry.discovery import installed
from decodekit.core.stages.metric import Metric
from decodekit.errors import DecodekitError


@dataclass(frozen=True)
class MetricFacts:
    name: str
    greater_is_better: bool | None = None  # None: not known
    lowest: float | None = None
    highest: float | None = None
    is_share: bool = False
    by_fold: bool = False
    unit: str = ""
    own_title: str = ""

    @classmethod
    def of(cls, name: str, metric: Any) -> Self:
        """From a `Metric`, or its class."""
        lowest, highest = (float(bound) if np.isfinite(bound) else None for bound in metric.bounds)
        tags = metric.is_share, metric.by_fold, metric.unit, metric.title
        return cls(name, metric.greater_is_better, lowest, highest, *tags)

    @classmethod
    def named(cls, name: str) -> Self:
        """Those of the installed metric of this name, if there is one."""
        with suppress(DecodekitError):
            if issubclass(metric := installed().find("metric", name).load(), Metric):
                return cls.of(name, metric)
        return cls(name)

    def bounds_of(self, scores: Any) -> tuple[float, float]:
        """Its limits, unless an analysis gave its name to numbers outside them."""
        lowest = -np.inf if self.lowest is None else self.lowest
        highest = np.inf if self.highest is None else self.highest
        are_outside = ((scores < lowest) | (scores > highest)).any()
        return (-np.inf, np.inf) if are_outside else (lowest, highest)

    @property
    def sign(self) -> int:
        """Scores times this are better when they are greater."""
        return -1 if self.greater_is_better is False else 1

    @property
    def words(self) -> str:
        return self.own_title or self.name.replace("_", " ")

    @property
    def title(self) -> str:
        return self.words[:1].upper() + self.words[1:]

    @property
    def label(self) -> str:
        """For an axis."""
        details = [self.unit, "lower is better" * (self.sign < 0)]
        return f"{self.title} ({'; '.join(filter(None, details))})" if any(details) else self.title
