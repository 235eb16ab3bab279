"""The angles between linear decoders' pooling weights."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.channel_units import levelled
from decodekit.core.estimators import ScoringDecoder
from decodekit.core.info import Info
from decodekit.core.spec.choice import Choice
from decodekit.core.spec.model import as_mapping
from decodekit.errors import DecodekitError, Unsuitable
from decodekit.numerics.correlation import angles_between


def named_decoders(entries: list[str | dict[str, Any]]) -> dict[str, Choice]:
    """The decoders that `entries` name, by label."""
    choices = {}
    for position, entry in enumerate(entries):
        given = dict(as_mapping(entry, "decoder"))
        name = given.pop("type", "")
        label = str(given.pop("name", name))
        try:
            choice = Choice.of("decoder", name, given)
            if choice.tuned or not isinstance(choice.example, ScoringDecoder):
                raise DecodekitError(f"{label} must be untuned, and have weights for each class")
            if label in choices:
                raise DecodekitError(f"two decoders are called {label}; give one a `name`")
        except DecodekitError as error:
            raise DecodekitError(str(error), key=("decoders", position, *error.key)) from error
        choices[label] = choice
    return choices


def check_decoders(decoders: dict[str, Choice], info: Info) -> None:
    """Raise `Unsuitable` unless each can weigh totals of such input."""
    for label, choice in decoders.items():
        try:
            choice.example.check(_of_totals(info))
        except Unsuitable as reason:
            raise Unsuitable(f"{label}: {reason}") from reason


def weight_angles(
    decoders: dict[str, Choice], X: np.ndarray, y: np.ndarray, info: Info, seed: int
) -> pd.DataFrame:
    """For each pair of decoders and each class, the angle between their weights in degrees."""
    totals, weights = levelled(X.sum(axis=2, keepdims=True), info.unit_gains(X)), {}
    for label, choice in decoders.items():
        fitted = choice.build(seed).fit(totals, y, _of_totals(info))
        coef = getattr(fitted, "coef_", None)
        if coef is None or np.shape(coef) != (len(fitted.classes_), X.shape[1]):
            raise DecodekitError(f"{label} has no linear weights for each class", key="decoders")
        # Adding the same weights to every class changes no decision.
        weights[label] = coef - coef.mean(axis=0)
    parts = (
        {
            "pair": f"{a} vs {b}",
            "label": np.unique(y),
            "angle": angles_between(weights[a], weights[b]),
        }
        for a, b in combinations(weights, 2)
    )
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)


def _of_totals(info: Info) -> Info:
    times = None if info.times is None else info.times[:1]
    return replace(info, n_bins=1, bin=info.bin and info.bin * info.n_bins, times=times)
