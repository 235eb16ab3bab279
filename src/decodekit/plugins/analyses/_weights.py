"""The angles between linear decoders' pooling weights."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from decodekit import DecodekitError, Decoder, Info, Unsuitable, decoder
from decodekit.plugins._numerics.correlation import angles_between
from decodekit.tools import levelled


def type_of(entry: str | dict[str, Any]) -> str:
    return entry if isinstance(entry, str) else str(entry.get("type", ""))


def named_decoders(entries: list[str | dict[str, Any]], seed: int = 0) -> dict[str, Decoder]:
    """The decoders that `entries` name, unfitted, by label."""
    decoders = {}
    for position, entry in enumerate(entries):
        given = {} if isinstance(entry, str) else {k: v for k, v in entry.items() if k != "type"}
        label = str(given.pop("name", type_of(entry)))
        try:
            one = decoder(type_of(entry), **given)
            if not one.is_linear:
                raise DecodekitError(f"{label} has no linear weights for each class")
            if label in decoders:
                raise DecodekitError(f"two decoders are called {label}; give one a `name`")
        except DecodekitError as error:
            raise DecodekitError(str(error), key=("decoders", position, *error.key)) from error
        if "random_state" in one.get_params().keys() - given.keys():
            one.set_params(random_state=seed)
        decoders[label] = one
    return decoders


def check_decoders(decoders: dict[str, Decoder], info: Info) -> None:
    """Raise `Unsuitable` unless each can weigh totals of such input."""
    for label, one in decoders.items():
        try:
            one.check(_of_totals(info))
        except Unsuitable as reason:
            raise Unsuitable(f"{label}: {reason}") from reason


def weight_angles(
    decoders: dict[str, Decoder], X: np.ndarray, y: np.ndarray, info: Info
) -> pd.DataFrame:
    """For each pair of decoders and each class, the angle between their weights in degrees."""
    totals, weights = levelled(X.sum(axis=2, keepdims=True), info.unit_gains(X)), {}
    for label, one in decoders.items():
        coef = one.fit(totals, y, _of_totals(info)).class_coef()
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
