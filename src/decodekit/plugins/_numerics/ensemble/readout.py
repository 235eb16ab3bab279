"""What every model of the ensemble returns."""

from typing import NamedTuple

import numpy as np


class Readouts(NamedTuple):
    """Log likelihoods that are linear in the leading modes, one for each training set."""

    weights: np.ndarray  # S x leading modes x K x C
    offsets: np.ndarray  # S x K
    choices: dict[str, np.ndarray]  # S values of each setting that the model estimated


def log_likelihoods(modes: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """n x K, from T x n x C modes and one training set's readout."""
    return (modes[: len(weights)] @ weights.mT).sum(axis=0) + offsets
